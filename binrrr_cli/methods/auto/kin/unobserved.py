"""Responses that were never observed, predicted from their kin by kriging (eq. 19)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binrrr_cli.core.fit import Prediction
from binrrr_cli.core.links import logistic, logit, normal_reach
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.auto.kin.kinship import Kinship
from binrrr_cli.methods.gaussian.likelihood import mean_probability


@dataclass(frozen=True)
class Kriging:
    observed: Ints  # the responses that have labels,
    levels: Floats  # their mean logits over the training rows, and
    spread: float  # the variance of a logit about its level
    others: Ints  # the responses to predict, which may lie beyond those of the fit
    weights: Floats  # (observed, others)
    other_levels: Floats
    level_variances: Floats
    unexplained: Floats  # the share of each one's slopes that its kin leave open

    @classmethod
    def of(
        cls,
        kinship: Kinship,
        kernels: Mapping[str, Floats],
        observed: Ints,
        levels: Floats,
        spread: float,
    ) -> Kriging:
        of_slopes, of_rates = (
            kinship.covariance(each, kernels) for each in (kinship.weights, kinship.rate_weights)
        )
        others = np.setdiff1d(np.arange(len(of_slopes)), observed)

        def conditional(covariance: Floats) -> tuple[Floats, Floats]:
            among, across = (
                covariance[np.ix_(observed, observed)],
                covariance[np.ix_(observed, others)],
            )
            weights = np.linalg.solve(among, across)
            left = covariance.diagonal()[others] - np.vecdot(weights.T, across.T)
            return weights, np.maximum(left, 0) / among.diagonal().mean()

        (weights, unexplained), (on_levels, left) = conditional(of_slopes), conditional(of_rates)
        other_levels = levels.mean() + (levels - levels.mean()) @ on_levels
        return cls(
            observed,
            levels,
            spread,
            others,
            weights,
            other_levels,
            left * levels.var(),
            unexplained,
        )

    def moments(self, probabilities: Floats) -> tuple[Floats, Floats]:
        """Of the others' scores, from the probabilities of the fit's own responses."""
        apart = logit(probabilities[..., self.observed].clip(1e-13, 1 - 1e-13)) - self.levels
        # A response's own slopes matter the more, the more unusual a row is for all responses.
        size = ((apart**2).mean(axis=-1, keepdims=True) + self.spread) / 2
        return (
            self.other_levels + apart @ self.weights,
            self.level_variances + self.unexplained * size,
        )

    def placed(self, of_fit: Floats, of_others: Floats) -> Floats:
        whole = np.empty((*of_fit.shape[:-1], len(self.observed) + len(self.others)))
        whole[..., self.observed], whole[..., self.others] = of_fit[..., self.observed], of_others
        return whole


@dataclass(frozen=True)
class Kriged(Prediction):
    base: Prediction
    kriging: Kriging

    def probabilities(self) -> Floats:
        return self.kriging.placed(
            self._known, mean_probability(*self.kriging.moments(self._known))
        )

    def interval(self, level: float) -> tuple[Floats, Floats]:
        kriging, (lower, upper) = self.kriging, self.base.interval(level)
        mean, variance = kriging.moments(self._known)
        widths = np.diff(logit(np.clip([lower, upper], 1e-13, 1 - 1e-13)), axis=0)[0] / 2
        width = np.sqrt(
            normal_reach(level) ** 2 * variance
            + widths[:, kriging.observed] ** 2 @ kriging.weights**2
        )
        return kriging.placed(lower, logistic(mean - width)), kriging.placed(
            upper, logistic(mean + width)
        )

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        known = self.base.draws(count, rng)
        mean, variance = self.kriging.moments(known)
        return self.kriging.placed(known, logistic(rng.normal(mean, np.sqrt(variance))))

    @cached_property
    def _known(self) -> Floats:
        return self.base.probabilities()
