"""How far traits, taxonomy and a tree tell which responses are alike (docs/model.md, eq. 18).

    C = w_own·I + w_common·11ᵀ + Σ w_source·K_source

is the shape of the prior over responses. The weights maximise a Gaussian approximation of the
evidence, so a source that tells nothing gets none.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.links import logit
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import OWN, TREE, rates
from binrrr_cli.core.types import Floats
from binrrr_cli.methods.auto.features import residuals
from binrrr_cli.methods.gaussian.prior import eigen

_COMMON = "common"
_MOST_ROWS, _MOST_RESPONSES, _MOST_FEATURES = 5000, 400, 30  # that the weights are learned from
_STEPS = 12  # of MacKay's update, an eigenproblem each
_LEAST_OWN = 0.05  # the approximate evidence cannot show that nothing is a response's own
_SIGNALS = np.linspace(0, 1, 11)  # at which the tree's evidence is profiled


@dataclass(frozen=True)
class Kinship:
    weights: Mapping[str, float]  # in the covariance of the slopes, by source
    rate_weights: Mapping[str, float]  # in that of the intercepts
    # The log evidence for w_tree/(w_tree + w_own) = 0, 0.1, ..., 1, where there is a tree.
    signal_profile: Floats | None

    @classmethod
    def learn(cls, problem: Problem) -> Kinship:
        problem = problem.take(np.arange(min(len(problem.rows), _MOST_ROWS)))
        rate, observed = rates(problem.Y), np.asarray((problem.Y != 0).sum(axis=0))
        information = observed * rate * (1 - rate)
        used = np.argsort(-information, kind="stable")[: min(_MOST_RESPONSES, (observed > 0).sum())]
        sizes, ones = np.sqrt(information[used]), np.ones((len(used),) * 2)
        kernels = {
            name: each[np.ix_(used, used)] for name, each in problem.responses.kernels.items()
        }
        kernels = {OWN: np.eye(len(used)), _COMMON: ones, **kernels}
        scaled = np.array(list(kernels.values())) * np.outer(sizes, sizes)
        values = residuals.standardised(problem.Y[:, used])
        # Each response's slopes on orthonormal features, in units of their standard errors.
        values /= values.std(axis=0) + 1e-9
        slopes = _Evidence(_features(problem, values).T @ values, scaled)
        levels = logit(rate[used]) - logit(rate[used]).mean()
        weights, rate_weights = (
            slopes.maximise(),
            _Evidence((levels * sizes)[None], scaled).maximise(),
        )
        profile = slopes.profile(weights, list(kernels).index(TREE)) if TREE in kernels else None
        named = (dict(zip(kernels, each.tolist(), strict=True)) for each in (weights, rate_weights))
        return cls(next(named), next(named), profile)

    def prior_shape(self, kernels: Mapping[str, Floats]) -> Floats:
        """C, halfway to the identity, since its weights are estimates from the same labels. What
        is common to all responses the prior learns by itself."""
        weights = {**self.weights, _COMMON: 0.0}
        total = sum(weights.values())
        return self.covariance(weights | {OWN: weights[OWN] + total}, kernels) / (2 * total)

    @staticmethod
    def covariance(weights: Mapping[str, float], kernels: Mapping[str, Floats]) -> Floats:
        total = weights[_COMMON] + sum(weights[name] * each for name, each in kernels.items())
        return np.asarray(total) + weights[OWN] * np.eye(len(next(iter(kernels.values()))))


UNRELATED = Kinship({OWN: 1.0, _COMMON: 1.0}, {OWN: 1.0, _COMMON: 1.0}, None)


def _features(problem: Problem, values: Floats) -> Floats:
    """The covariates and their squares or, without dense ones, the responses' own leading axes."""
    if problem.rows.is_sparse or not problem.X.size or not np.ptp(problem.X, axis=0).any():
        return residuals.leading_axes(values)
    Z = residuals.damped(problem.X)
    terms = np.hstack([Z, residuals.damped(Z * Z) / 2])
    return residuals.leading_axes(terms, max(min(_MOST_FEATURES, len(Z) // 3), 1))


class _Evidence:
    """Row a of `estimates` is N(0, τ_a²·Σ w·kernel + I)."""

    def __init__(self, estimates: Floats, kernels: Floats) -> None:
        self._estimates, self._kernels = estimates.astype(float), kernels

    def maximise(self) -> Floats:
        weights = np.full(len(self._kernels), 0.5 / (len(self._kernels) - 1))
        weights[0] = 0.5
        for _ in range(_STEPS):
            axes, turned, scales, totals = self._fitted(weights)
            pulls = (np.sqrt(scales) * turned / totals) @ axes.T
            seen, expected = pulls.T @ pulls, axes * (scales / totals).sum(axis=0) @ axes.T
            ratios = (np.tensordot(self._kernels, seen) + 1e-12) / (
                np.tensordot(self._kernels, expected) + 1e-12
            )
            weights = weights * ratios
            weights /= weights.sum()
            weights[0] = max(weights[0], _LEAST_OWN)
        return weights / weights.sum()

    def profile(self, weights: Floats, source: int) -> Floats:
        found = []
        for share in _SIGNALS:
            trial = weights.copy()
            trial[[source, 0]] = weights[[source, 0]].sum() * np.array([share, 1 - share])
            _, turned, _, totals = self._fitted(trial)
            found.append(-(turned**2 / totals + np.log(totals)).sum() / 2)
        return np.array(found) - max(found)

    def _fitted(self, weights: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The eigenvectors, the estimates along them, each τ², and the estimates' variances."""
        values, axes = eigen(np.tensordot(weights, self._kernels, 1))
        turned = self._estimates @ axes
        scales = (turned**2).sum(axis=1, keepdims=True) / (values.sum() + 1e-12)
        for _ in range(_STEPS):
            totals = 1 + scales * values
            scales *= ((turned / totals) ** 2 @ values / ((1 / totals) @ values + 1e-12))[:, None]
        return axes, turned, scales, 1 + scales * values
