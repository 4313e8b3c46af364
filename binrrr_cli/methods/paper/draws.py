"""A fit that keeps draws from its posterior."""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.fit import Effects, Fit
from binrrr_cli.core.links import logistic
from binrrr_cli.core.types import AnyLabels, Diagnostics, Floats
from binrrr_cli.stats.scaling import Scaling

_SCORES_AT_ONCE = 2**21


@dataclass(frozen=True)
class DrawsFit(Fit):
    """Coefficients are on the scaled covariates, with the intercepts as a last row. Predictions
    come from their posterior mean, as in the paper."""

    scaling: Scaling
    mean: Floats  # (p + 1, q)
    chains: Floats  # (chain, draw, p + 1, q)
    facts: Diagnostics

    def scores(self, X: Floats, given: AnyLabels | None = None) -> Floats:
        return self.scaling.apply(X) @ self.mean[:-1] + self.mean[-1]

    def probabilities(self, X: Floats, given: AnyLabels | None = None) -> Floats:
        return logistic(self.scores(X))

    def interval(
        self, X: Floats, level: float, given: AnyLabels | None = None
    ) -> tuple[Floats, Floats]:
        pooled = self.chains.reshape(-1, *self.mean.shape)
        scaled = self.scaling.apply(X).astype(pooled.dtype)
        limits = np.empty((2, len(X), self.mean.shape[1]))
        rows = _SCORES_AT_ONCE // len(pooled)
        for response, coefficients in enumerate(pooled.T):
            coefficients = np.ascontiguousarray(coefficients)
            for first in range(0, len(X), rows):
                scores = scaled[first : first + rows] @ coefficients[:-1] + coefficients[-1]
                limits[:, first : first + rows, response] = _tails(scores, level)
        return logistic(limits[0]), logistic(limits[1])

    def probability_draws(self, X: Floats, count: int, rng: np.random.Generator) -> Floats:
        pooled = self.chains.reshape(-1, *self.mean.shape)
        chosen = pooled[rng.integers(len(pooled), size=count)]
        return logistic(np.swapaxes(self.scaling.apply(X) @ chosen[:, :-1] + chosen[:, -1:], 0, 1))

    def effects(self, level: float) -> Effects:
        slopes = self.chains[:, :, :-1].reshape(self.chains[..., 0, 0].size, *self.mean[:-1].shape)
        lower, upper = _tails(np.moveaxis(slopes, 0, -1), level) * self.scaling.factor[:, None]
        return Effects(*self.scaling.undo(self.mean[-1], self.mean[:-1]), lower, upper)

    def draws(self) -> dict[str, Floats]:
        """`intercept` (chain, draw, response) and `slope` (chain, draw, response, covariate), in
        the covariates' own units."""
        intercepts, slopes = self.scaling.undo(self.chains[:, :, -1], self.chains[:, :, :-1])
        # ArviZ 1.3 mislabels its summary unless the shared dimension comes first in both.
        return {"intercept": intercepts, "slope": slopes.mT}

    def diagnostics(self) -> Diagnostics:
        return self.facts


def _tails(draws: Floats, level: float) -> Floats:
    """Equal-tailed limits over the last axis. A SIMD sort is several times faster than quantile."""
    ordered = np.sort(draws)
    outside = round((1 - level) / 2 * (draws.shape[-1] - 1))
    return np.array([ordered[..., outside], ordered[..., -1 - outside]], float)
