"""The tests of all the covariates, and what is selected at a false discovery rate."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import false_discovery_control

from binrrr_cli.core import progress
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.types import Flags, Floats, Ints
from binrrr_cli.stats.selection.conditional import Tester
from binrrr_cli.stats.selection.sets import Members, hidden_sets, likeness

MAX_COLUMNS = 4096
MIN_UNITS = 10
# A set is tested only if a member has so small a p-value alone. Where no covariate is selected, all
# may be noise, and the single tests then use up the whole false discovery rate.
_RELATED, _SURELY_RELATED = 0.05, 0.001


@dataclass(frozen=True)
class Evidence:
    """One entry for each covariate, the first four as in `conditional.Result`; then the sets."""

    log_bayes_factors: Floats
    p_values: Floats
    roles: Ints
    unique: Floats
    p_values_alone: Floats  # with no adjustment for the others
    q_values: Floats  # the least false discovery rate at which each is selected
    selected: Flags
    sets: list[tuple[Members, float]]  # selected, of covariates that are not; with their p-values


def weigh(
    problem: Problem, owners: Ints, count: int, rate: float, rng: np.random.Generator
) -> Evidence:
    """`owners` gives the covariate, of `count`, behind each column of X."""
    _check(problem)
    tester, results = Tester(problem.densified(X=False, Y=True), owners, count, rng), []
    for covariate in range(count):
        progress.advance("covariates", covariate, count)
        results.append((*tester.given_others([covariate]), tester.alone(covariate)))
    factors, p_values, roles, unique, alone = np.array(results).T
    q_values = false_discovery_control(p_values)
    selected = q_values <= rate

    def p_value(members: Members) -> float:
        is_related = alone[list(members)].min() <= (_RELATED if selected.any() else _SURELY_RELATED)
        return tester.given_others(members).p_value if is_related else 1.0

    sets = hidden_sets(likeness(tester.terms, count), np.flatnonzero(~selected), p_value, rate)
    return Evidence(factors, p_values, roles.astype(int), unique, alone, q_values, selected, sets)


def _check(problem: Problem) -> None:
    rows, columns = problem.X.shape
    if not 0 < columns <= MAX_COLUMNS:
        raise InputError(
            f"selection takes 1 to {MAX_COLUMNS:,} covariates (a category counts once for each "
            f"level), and there are {columns:,}"
        )
    units = rows if problem.groups is None else len(np.unique(problem.groups))
    if units < MIN_UNITS:
        kind = "rows" if problem.groups is None else "groups"
        raise InputError(f"selection needs at least {MIN_UNITS} {kind}, and there are {units}")
