"""A conditional randomisation test of a covariate, or of a set of them.

The responses and the covariate are both adjusted for the other covariates, so that the test holds
if either adjustment is right. What is left of the two is compared by a Bayes factor, whose null
distribution comes from reshuffling whole rows or groups: responses may depend on one another in
any way.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from binrrr_cli.core.problem import Problem
from binrrr_cli.core.types import Flags, Floats, Ints
from binrrr_cli.stats.selection import spans
from binrrr_cli.stats.selection.randomisation import Statistic, Units, p_value
from binrrr_cli.stats.selection.residuals import Adjustment, Residuals, Standardised
from binrrr_cli.stats.selection.spans import NOTHING_LEFT, beside, beyond, combined, extended
from binrrr_cli.stats.selection.terms import CURVE, OPTIMUM, SLOPE, STEP, Terms

_DETECTABLE = 15.0  # the squared signal-to-noise ratio that the Bayes factor is tuned to
# For each role, the prior weights of an effect where other covariates act, and of one anywhere.
_WEIGHTS = {SLOPE: (0.7, 0.1), OPTIMUM: (0.1, 0.1), STEP: (0.2, 0.2), CURVE: (0.1, 0.1)}
_MOST_AXES = {
    SLOPE: 10,
    OPTIMUM: 3,
    STEP: 1,
    CURVE: 1,
}  # principal components, for a set
_LEAST_AXIS = 0.02  # of the first one's variance


class Result(NamedTuple):
    log_bayes_factor: float
    p_value: float
    role: int  # of the terms with the largest share of the Bayes factor
    unique: float  # the share of the covariate's variance that the others leave


class _Tested(NamedTuple):
    """The columns under test in one role, and their products with every term."""

    values: Floats
    cross: Floats


class Tester:
    def __init__(self, problem: Problem, owners: Ints, count: int, rng: np.random.Generator):
        """`owners` gives the covariate, of `count`, behind each column of X."""
        responses = Standardised(problem.Y)
        self.terms = Terms.of(problem.rows, owners, responses.white)
        self._level, self._rng = min(0.05, 0.2 / count), rng
        self._adjustment = Adjustment(responses, self.terms, self._level)
        self._units = Units.of(len(problem.rows), problem.groups)
        # The draws suffice for one covariate of `count` to be selected at a rate of 0.01.
        self._draws = max(10_000, 100 * count) - 1

    def alone(self, covariate: int) -> float:
        """The p-value with no adjustment for the others."""
        own, plain = self.terms.owners == covariate, self._adjustment.none
        span = self.terms.span(())
        tested = [self._tested(own, role, False).values for role in _WEIGHTS]
        return self._test(tested, plain, span, span, 999, False).p_value

    def given_others(self, covariates: Sequence[int]) -> Result:
        terms, own, is_set = self.terms, np.isin(self.terms.owners, covariates), len(covariates) > 1
        slope, optimum, *_ = tested = [self._tested(own, role, is_set) for role in _WEIGHTS]
        residuals = self._adjustment.without(own)
        telling = {
            term
            for cross in np.hstack([each.cross for each in tested]).T
            for term in terms.explaining(cross[:, None], own, self._level)
        }
        span = residuals.span
        if span is None:
            span = terms.span(tuple(sorted(telling.intersection(residuals.used))))
        related = extended(span, terms.values[:, sorted(telling.difference(residuals.used))])
        if telling and optimum.values.size:
            # An optimum in the covariate goes with one in its prediction, which mixes the others.
            guess = related @ (related.T @ slope.values[:, 0])
            bends = np.array([guess**2, np.abs(guess), guess**2 * guess]).T
            related = extended(related, bends / np.linalg.norm(bends, axis=0).clip(1e-300))
        columns = [each.values for each in tested]
        return self._test(columns, residuals, span, related, self._draws, is_set)

    def _tested(self, own: Flags, role: int, is_set: bool) -> _Tested:
        places = np.flatnonzero(own & (self.terms.roles == role))
        values, cross = self.terms.values[:, places], self.terms.gram[places].T
        if not (is_set and len(places)):
            return _Tested(values, cross)
        squares, axes = (each[..., ::-1] for each in np.linalg.eigh(cross[places]))
        count = min(_MOST_AXES[role], np.count_nonzero(squares > _LEAST_AXIS * squares[0]))
        axes, lengths = axes[:, :count], np.sqrt(squares[:count])
        return _Tested(combined(values, axes), cross @ axes / lengths)

    def _test(
        self,
        tested: list[Floats],
        residuals: Residuals,
        span: Floats,
        related: Floats,
        draws: int,
        by_variance: bool,
    ) -> Result:
        """`span` is taken out of the features, and `related`, which holds it, out of what is
        reshuffled. The prior is alike in all directions, or grows with their variance."""
        unique = (beyond(related, tested[0]) ** 2).sum() / max((tested[0] ** 2).sum(), 1e-12)
        parts, weights = [], []
        for rest in (beyond(span, each) for each in tested):
            axes = spans.unit_axes(rest.T @ rest, NOTHING_LEFT)
            parts.append(combined(rest, axes))
            weights.append(np.vecdot(axes.T, axes.T) ** -float(by_variance))
        if unique < NOTHING_LEFT or not parts[0].size:
            return Result(0.0, 1.0, SLOPE, 0.0)
        roles = np.repeat(list(_WEIGHTS), list(map(len, weights)))
        factors = _bayes_factors(roles, np.concatenate(weights), residuals.shares)
        features = beside(*parts)
        products = (features.T @ residuals.values).ravel()
        # Only what the others leave of the covariate is reshuffled. The rest stays in the
        # products, where it points the test toward the effect, if there is one.
        features, left = beyond(related, features), beyond(related, residuals.values)
        fixed = products - (features.T @ left).ravel()

        def total(reshuffled: Floats) -> Floats:
            each = factors(fixed + reshuffled)
            most = each.max(axis=0)
            return most + np.log(np.exp(each - most).sum(axis=0))

        seen = total(products - fixed)
        role = np.unique(roles)[np.exp(factors(products) - seen).reshape(-1, 2).sum(1).argmax()]
        chance = p_value(total, features, left, related, self._units, draws, self._rng)
        return Result(float(seen), chance, int(role), float(unique))


def _bayes_factors(roles: Ints, sizes: Floats, shares: Floats) -> Statistic:
    """From the products of features and residuals to a weighted log Bayes factor for each entry of
    `_WEIGHTS`. Within a role, the features' prior variances are in proportion to their `sizes`."""
    anywhere = np.full(len(shares), _DETECTABLE / 4 / math.sqrt(len(shares)))
    shared = _DETECTABLE * shares if shares.any() else anywhere
    parts = [sizes * (roles == role) for role in np.unique(roles)]
    variances: Floats = np.array(
        [
            np.outer(part / np.linalg.norm(part), prior).ravel()
            for part in parts
            for prior in (shared, anywhere)
        ]
    )
    weights = np.ravel([_WEIGHTS[role] for role in np.unique(roles)])
    offsets = np.log(weights / weights.sum()) - np.log1p(variances).sum(axis=1) / 2
    gains = variances / (1 + variances) / 2
    return lambda products: ((gains @ (products**2).T).T + offsets).T
