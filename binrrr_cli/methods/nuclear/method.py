"""The method `nuclear`: 1-bit matrix completion on a nuclear-norm ball. It uses no covariates."""

import math
from dataclasses import dataclass
from typing import get_args

import numpy as np
lazy from scipy.optimize import minimize

from binrrr_cli.core import progress
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.fit import Fit
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.types import AnyLabels, Diagnostics, Floats, Labels
from binrrr_cli.methods.nuclear import solver
from binrrr_cli.methods.nuclear.solver import Link
from binrrr_cli.stats import splits

# The solver holds about ten dense matrices, and each step is cubic in the shorter side.
MAX_CELLS = 20_000_000
MAX_SHORTER_SIDE = 3000

_FOLDS = 5
_ENOUGH_HELD_OUT = 4000  # cells; further folds would hardly move the choice
_RADIUS_RATIO = 1.5
_MAX_RADII = 20


@dataclass(frozen=True)
class Settings:
    radius: float | None = None  # chosen on held-out cells unless given
    max_abs: float | None = None
    link: Link = "logistic"
    tolerance: float = 1e-6  # the duality gap at which to stop, as a share of the objective

    def __post_init__(self) -> None:
        if self.link not in get_args(Link):
            raise InputError(f"link must be logistic or probit, not {self.link!r}")
        for name in ("radius", "max_abs", "tolerance"):
            value = getattr(self, name)
            if value is not None and not 0 < value <= 1e12:
                raise InputError(f"{name} must be above 0 and at most 1e12, not {value}")


@dataclass(frozen=True)
class NuclearFit(Fit):
    labels: Labels
    fitted: Floats  # the optimal scores for `labels`
    settings: Settings
    facts: Diagnostics

    def scores(self, X: Floats, given: AnyLabels | None = None) -> Floats:
        if given is None:
            raise InputError("nuclear predicts no new rows from covariates; use `binrrr complete`")
        given = dense(given)
        if np.array_equal(given, self.labels):
            return self.fitted
        return self._scores_of_new_rows(given)

    def probabilities(self, X: Floats, given: AnyLabels | None = None) -> Floats:
        return solver.probabilities(self.scores(X, given), self.settings.link)

    def diagnostics(self) -> Diagnostics:
        return self.facts

    def _scores_of_new_rows(self, given: Labels) -> Floats:
        """At the optimum U·Vᵀ, each row of U is a ridge regression of its labels on V, whose
        penalty is the constraint's multiplier. New rows get the same regression."""
        link, max_abs = self.settings.link, self.settings.max_abs
        _, values, right = np.linalg.svd(self.fitted, full_matrices=False)
        kept = values > 1e-6 * values[0]
        loadings = np.sqrt(values[kept, None]) * right[kept]
        _, gradient = solver.likelihood(self.labels, link)(self.fitted)
        penalty = max(-float(np.vdot(gradient, self.fitted)) / max(values.sum(), 1e-12), 1e-6)
        scores = _ridge_factors(given, loadings, penalty, link) @ loadings
        return scores if max_abs is None else np.clip(scores, -max_abs, max_abs)


def fit(problem: Problem, settings: Settings, rng: np.random.Generator) -> NuclearFit:
    check_size(*problem.Y.shape)
    Y = dense(problem.Y)
    radius = settings.radius or _validated_radius(Y, settings, rng)
    solution = solver.solve(Y, radius, settings.link, settings.max_abs, settings.tolerance)
    facts: Diagnostics = {
        "radius": radius,
        "objective": solution.objective,
        "gap": solution.gap,
        "steps": solution.steps,
        "converged": solution.within(settings.tolerance),
    }
    return NuclearFit(Y, solution.scores, settings, facts)


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS or min(rows, columns) > MAX_SHORTER_SIDE:
        raise InputError(
            f"nuclear works on the whole {rows:,} × {columns:,} matrix, about "
            f"{80 * rows * columns / 1e9:.1f} GB; its limit is {MAX_CELLS:,} cells and "
            f"{MAX_SHORTER_SIDE:,} on the shorter side. Use --method auto"
        )


def dense(Y: AnyLabels) -> Labels:
    return Y if isinstance(Y, np.ndarray) else Y.toarray().astype(np.int8)


def _validated_radius(Y: Labels, settings: Settings, rng: np.random.Generator) -> float:
    """Widen the ball, each solve starting from the last, until held-out cells get worse."""
    cells = np.flatnonzero(Y)
    fold_of = splits.folds(len(cells), _FOLDS, rng)
    used = min(_FOLDS, math.ceil(_ENOUGH_HELD_OUT * _FOLDS / max(len(cells), 1)))
    held_out = [cells[fold_of == fold] for fold in range(used)]
    scores = [np.zeros(Y.shape) for _ in held_out]
    # A matrix of rank one whose entries are all ±c has the norm c·√(cells).
    radii = 0.1 * math.sqrt(Y.size) * _RADIUS_RATIO ** np.arange(_MAX_RADII)
    losses = np.zeros(_MAX_RADII)
    for index, radius in enumerate(radii):
        progress.advance("radius", index, _MAX_RADII)
        for fold, hidden in enumerate(held_out):
            training = Y.copy()
            training.put(hidden, 0)
            scores[fold] = solver.solve(
                training, radius, settings.link, settings.max_abs, 1e-2, scores[fold]
            ).scores
            margins = Y.take(hidden) * scores[fold].take(hidden)
            losses[index] += solver.losses(margins, settings.link)[0].sum()
        if index and losses[index] >= losses[index - 1]:
            return float(radii[index - 1] * _RADIUS_RATIO ** _vertex(losses[: index + 1][-3:]))
    return float(radii[-1])


def _vertex(losses: Floats) -> float:
    """The lowest point of the parabola through three values, in steps from the middle one."""
    if len(losses) < 3:
        return 0.0
    before, at, after = losses
    return float((before - after) / (2 * (before - 2 * at + after)))


def _ridge_factors(Y: Labels, loadings: Floats, penalty: float, link: Link) -> Floats:
    loss, shape = solver.likelihood(Y, link), (len(Y), len(loadings))
    if not len(loadings):
        return np.zeros(shape)

    def objective(flat: Floats) -> tuple[float, Floats]:
        value, gradient = loss(flat.reshape(shape) @ loadings)
        value += penalty * float(flat @ flat) / 2
        return value, (gradient @ loadings.T).ravel() + penalty * flat

    start, options = np.zeros(math.prod(shape)), {"ftol": 0, "gtol": 1e-8}
    return minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x.reshape(shape)
