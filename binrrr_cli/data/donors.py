"""Missing covariates, borrowed from the small clusters of training rows that are most like a row.

This finds what no covariance can, such as the one rainfall that the plots of a transect share.
Everything here is standardised, with NaN for a gap.
"""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.types import Floats
from binrrr_cli.stats import clusters

MOST_COLUMNS = 32  # beyond this, no row is near another
_MOST_ROWS, _TRIAL_CELLS = 900, 1200
_SHARPNESSES, _SHARES = (2.5, 5.0, 10.0), (0.5, 0.75, 0.9)
_LEAST_GAIN = 0.05  # in absolute error, that is worth their time at every prediction
_UNKNOWN_DISTANCE = 0.95  # about that between two random values


@dataclass(frozen=True)
class Donors:
    centres: Floats
    sharpness: float
    share: float  # of the fill; the rest is the Gaussian expectation
    unknown_distance: float = _UNKNOWN_DISTANCE

    @classmethod
    def learn(cls, Z: Floats, filled: Floats, expected: Floats) -> Donors | None:
        """None unless they better `expected`, which predicts each cell from its row's others."""
        Z, filled = Z[:_MOST_ROWS], filled[:_MOST_ROWS]
        tried = min(len(Z) // 4, _TRIAL_CELLS // Z.shape[1])
        if (centres := _centres(Z[tried:], filled[tried:])) is None:
            return None
        truth, expected = Z[:tried], expected[:tried]
        # For each tried cell, the distance to each centre over the remaining columns.
        pairs = zip(
            truth.T.astype(np.float32), columns := centres.T.astype(np.float32), strict=True
        )
        apart = np.stack([_apart(*pair, _UNKNOWN_DISTANCE) for pair in pairs])
        distances = apart.sum(axis=0) - apart
        best, least = None, (1 - _LEAST_GAIN) * np.nansum(np.abs(expected - truth))
        for sharpness in _SHARPNESSES:
            borrowed = _weighted_means(distances, columns[:, :, None], sharpness)[:, :, 0].T
            for share in _SHARES:
                error = np.nansum(np.abs(share * borrowed + (1 - share) * expected - truth))
                if error < least:
                    best, least = (sharpness, share), error
        return (
            None
            if best is None or (centres := _centres(Z, filled)) is None
            else cls(centres, *best)
        )

    def refine(self, Z: Floats, expected: Floats) -> Floats:
        distances = np.zeros((len(Z), len(self.centres)))
        for values, donated in zip(Z.T, self.centres.T, strict=True):
            distances += _apart(values, donated, self.unknown_distance)
        borrowed = _weighted_means(distances, self.centres, self.sharpness)
        return self.share * borrowed + (1 - self.share) * expected


def _centres(Z: Floats, filled: Floats) -> Floats | None:
    cluster_of = clusters.small_clusters(filled.astype(np.float32))
    if cluster_of is None:
        return None
    centres = clusters.means(cluster_of, Z)
    # Rows that differ only in their gaps would have one of them for a centre.
    differ = clusters.sums(cluster_of, np.abs(Z - centres[cluster_of]) > 1e-6).any(axis=1)
    return centres[differ] if differ.any() else None


def _apart(values: Floats, donated: Floats, unknown: float) -> Floats:
    """Distances in one column. The root makes an exact match count for much."""
    apart = np.sqrt(np.abs(values[:, None] - donated))
    apart[:, np.isnan(donated)] = unknown
    apart[np.isnan(values)] = 0
    return apart


def _weighted_means(distances: Floats, centres: Floats, sharpness: float) -> Floats:
    # No weight vanishes, since the nearest centres may all lack the cell that is sought.
    tiny = np.finfo(distances.dtype).tiny
    weights = distances.min(axis=-1, keepdims=True) - distances
    weights *= sharpness
    np.exp(np.maximum(weights, 0.8 * np.log(tiny), out=weights), out=weights)
    known = np.isfinite(centres).astype(centres.dtype)
    return weights @ np.nan_to_num(centres) / (weights @ known + tiny)
