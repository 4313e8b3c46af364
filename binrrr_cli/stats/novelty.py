"""How far a new row lies from the training rows, with each column scaled to its training range."""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.arrays import blocks, dense
from binrrr_cli.core.types import AnyFloats, Floats
from binrrr_cli.stats import clusters

_MOST_ROWS, _MOST_NUMBERS = 1000, 2**21  # of the sample whose clusters stand for the training rows
_LEAST_ROWS = 50
_NOVEL_SHARE = 0.02  # of rows like the training rows, that lie beyond the reach of other clusters
_REMOTE_SHARE, _REMOTE_ROWS = 0.25, 100  # of the training rows, at most, that count as remote
_BEYOND_RANGE = 0.5  # of a column's range; so far outside it, a value is novel by itself


@dataclass(frozen=True)
class Surroundings:
    centres: Floats  # of small clusters of training rows
    scale: Floats  # each column's lowest value, and 1/range
    usual: float  # a distance to the nearest centre that most training rows are within,
    reach: float  # one that all are within,
    typical: float  # and that between two rows at random

    @classmethod
    def learn(cls, X: AnyFloats) -> Surroundings | None:
        """None where the rows are too few, or too alike, to form two clusters."""
        n, p = X.shape
        ends = X.min(axis=0), X.max(axis=0)
        lowest, highest = (end if isinstance(end, np.ndarray) else end.toarray() for end in ends)
        if not (ranges := highest - lowest).any():
            return None
        scale = np.stack([lowest, np.divide(1, ranges, out=np.zeros(p), where=ranges > 0)])
        count = min(n, _MOST_ROWS, max(_MOST_NUMBERS // p, _LEAST_ROWS))
        points = _scaled(X[np.linspace(0, n - 1, count).astype(int)], scale)
        cluster_of = clusters.small_clusters(points)
        if cluster_of is None or not cluster_of.any():
            return None
        centres = clusters.means(cluster_of, points)
        table = np.sqrt(clusters.squared_distances(points, centres))
        farthest = table.min(axis=1).max()
        table[np.arange(count), cluster_of] = np.inf  # as for a row that had no part in its centre
        remote = min(_REMOTE_SHARE, _REMOTE_ROWS / n)
        usual, reach = np.quantile(table.min(axis=1), [1 - remote, 1 - _NOVEL_SHARE]).tolist()
        return cls(
            centres,
            scale,
            usual,
            max(reach, float(farthest)),
            float(2 * points.var(axis=0).sum()) ** 0.5,
        )

    def novelty(self, X: AnyFloats) -> Floats:
        """Above 1, a row is unlike all training rows."""
        apart, outside = self._distances(X)
        return np.maximum(apart / self.reach, outside / _BEYOND_RANGE)

    def remoteness(self, X: AnyFloats) -> tuple[Floats, Floats]:
        """d of docs/model.md, eq. 21, and how far a row lies outside any column's range."""
        apart, outside = self._distances(X)
        return np.maximum(apart - self.usual, 0) / self.typical, np.maximum(outside, 0)

    def _distances(self, X: AnyFloats) -> Floats:
        found = np.empty((2, X.shape[0]))
        for rows in blocks(X.shape[0], X.shape[1] + len(self.centres), 2**18):
            points = _scaled(X[rows], self.scale)
            found[0, rows] = np.sqrt(clusters.squared_distances(points, self.centres).min(axis=1))
            found[1, rows] = np.abs(points - 0.5).max(axis=1) - 0.5
        return found


def _scaled(X: AnyFloats, scale: Floats) -> Floats:
    return np.clip((dense(X, "the covariates") - scale[0]) * scale[1], -1e6, 1e6).astype(np.float32)
