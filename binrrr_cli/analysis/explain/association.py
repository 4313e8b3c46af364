"""Correlations between the responses' latent scores, given all else that the model knows."""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.analysis.explain.axes import Axes
from binrrr_cli.analysis.explain.estimates import Estimates, leading
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.auto.factors import Beliefs

LOGISTIC_VARIANCE = np.pi**2 / 3
MOST_PAIRED = 300  # responses whose every pair is listed
_DRAWS = 400


@dataclass(frozen=True)
class Association:
    responses: Ints  # from the most associated
    correlations: Estimates  # with NaN on the diagonal

    @classmethod
    def of(
        cls, loadings: Beliefs, among: Ints, level: float, rng: np.random.Generator
    ) -> Association:
        chosen = among[leading((loadings.means[among] ** 2).sum(axis=1), MOST_PAIRED)]
        means, sds = loadings.means[chosen].astype(float), np.sqrt(loadings.variances[chosen])
        drawn = _scaled(means + sds * rng.standard_normal((_DRAWS, *means.shape)))
        tails = (1 - level) / 2, (1 + level) / 2
        limits = [
            np.quantile(np.einsum("dk,djk->jd", own, drawn), tails, axis=1)
            for own in drawn.swapaxes(0, 1)
        ]
        found = np.stack([_scaled(means) @ _scaled(means).T, *np.stack(limits, axis=1)])
        return cls(chosen, Estimates(*np.where(np.eye(len(chosen)), np.nan, found)))

    def pairs(self) -> tuple[Ints, Ints, Estimates]:
        """Each pair once, in the order of the responses."""
        order = self.responses.argsort()
        first, second = (order[each] for each in np.triu_indices(len(order), 1))
        return self.responses[first], self.responses[second], self.correlations[first, second]

    def arranged(self, most: int) -> Association:
        """The most associated responses, with like ones side by side."""
        plane, _ = Axes.of(np.nan_to_num(self.correlations.value[:most, :most])).biplot()
        order = np.argsort(np.arctan2(plane[:, 1], plane[:, 0]), kind="stable")
        return Association(self.responses[order], self.correlations[np.ix_(order, order)])


def _scaled(loadings: Floats) -> Floats:
    """So that their inner products are the correlations."""
    return loadings / np.sqrt((loadings**2).sum(axis=-1, keepdims=True) + LOGISTIC_VARIANCE)
