"""The distance between rows that the curved part and the neighbours use.

Each covariate is mapped to [0, 1], mostly by its rank, so that units, skew and outliers do not
matter. The weighted sum of |differences| is then the squared Euclidean distance between the waves
cos(kπu)/k, which turns every table of distances into one matrix product.
"""

from dataclasses import dataclass, replace

import numpy as np

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.types import AnyLabels, Floats, Ints
from binrrr_cli.methods.auto.features.interpolation import interpolated
from binrrr_cli.methods.auto.features.residuals import standardised
from binrrr_cli.stats.scaling import Scaling

_KNOTS = 64  # quantiles of a column; twice the highest wave
_MOST_COLUMNS = 256  # each needs a wave
_MOST_WAVES = 320  # a distance then costs less than the landmarks' whitening
_HIGHEST_WAVE = 32  # finer steps than this gain nothing on real data
_LEAST_RELEVANCE = 0.5  # a column with no effect of its own may still take part in an interaction
_RELEVANCE_CELLS = 2**19  # a sample of this size ranks the covariates well enough


@dataclass(frozen=True)
class Distance:
    columns: Ints  # those of X that count
    knots: Floats  # (columns, knots) ascending values, and
    levels: Floats  # their places in [0, 1]
    wave_columns: Ints  # for each wave: its place in `columns`,
    frequencies: Floats  # kπ,
    amplitudes: Floats  # and its size, which carries the column's weight

    @classmethod
    def learn(cls, X: Floats, Y: AnyLabels) -> Distance:
        """First weights from each column's best split. The rows come in random order."""
        sample = slice(max(_RELEVANCE_CELLS // Y.shape[1], 500))
        relevance = np.maximum(_best_splits(X[sample], Y[sample]) - 1, _LEAST_RELEVANCE)
        relevance[np.ptp(X, axis=0) == 0] = 0
        columns = np.argsort(-relevance, kind="stable")[:_MOST_COLUMNS]
        columns = columns[relevance[columns] > 0]
        knots, levels = _places(X[:, columns])

        orders = np.arange(1, _HIGHEST_WAVE + 1)
        spreads = np.cos(np.pi * levels[:, :, None] * orders).var(axis=1) / orders**2
        spreads[(np.diff(knots) > 0).sum(axis=1)[:, None] < orders] = 0  # d values need d - 1 waves
        worth = spreads * relevance[columns, None] / (spreads.sum(axis=1, keepdims=True) + 1e-12)
        kept = np.argsort(-worth, axis=None, kind="stable")[:_MOST_WAVES]
        wave_columns, order = np.divmod(kept[worth.flat[kept] > 0], _HIGHEST_WAVE)
        weights = relevance[columns] / (spreads.sum(axis=1) + 1e-12)
        # The mean distance between two rows starts at 1.
        amplitudes = np.sqrt(weights[wave_columns] / (2 * worth.flat[kept].sum())) / orders[order]
        frequencies = (np.pi * orders[order]).astype(np.float32)
        return cls(columns, knots, levels, wave_columns, frequencies, amplitudes.astype(np.float32))

    def place(self, X: Floats, dtype: type = np.float32) -> Floats:
        return interpolated(X.T[self.columns], self.knots, self.levels, dtype).T

    def embed(self, places: Floats) -> Floats:
        waves = places[:, self.wave_columns]
        waves *= self.frequencies
        np.cos(waves, out=waves)
        waves *= self.amplitudes
        return waves

    def reweighted(self, factors: Floats) -> Distance:
        amplitudes = self.amplitudes * np.sqrt(factors, dtype=np.float32)[self.wave_columns]
        return replace(self, amplitudes=amplitudes)

    def by_column(self, pair_weights: Floats, left: Floats, right: Floats) -> Floats:
        """Each column's share of Σ pair_weights·distances(left, right)."""
        by_wave = (
            pair_weights.sum(axis=1) @ (left * left)
            + pair_weights.sum(axis=0) @ (right * right)
            - 2 * np.einsum("ik,ik->k", pair_weights.T @ left, right)
        )
        return np.bincount(self.wave_columns, by_wave, len(self.columns))


def _places(X: Floats) -> tuple[Floats, Floats]:
    """Knots at the quantiles of each column, placed by rank and, less, by damped value: ranks
    alone would close the gaps between clusters."""
    count = min(_KNOTS, len(X))
    ordered = np.sort(X, axis=0)[np.linspace(0, len(X) - 1, count).round().astype(int)]
    ranks = np.sign(ordered[:, None] - ordered).sum(axis=1)
    damped = np.arcsinh(Scaling.learn(ordered).apply(ordered))
    levels = 2 * Scaling.learn(ranks).apply(ranks) + Scaling.learn(damped).apply(damped)
    return ordered.T.copy(), ((levels - levels[0]) / (levels[-1] - levels[0])).T.copy()


def _best_splits(X: Floats, Y: AnyLabels) -> Floats:
    """For each column, the variance of the responses that its best split explains; about 1 per
    split tried where there is nothing to find."""
    residuals, n = standardised(Y), len(X)
    if n < Y.shape[1]:  # the same inner products between rows, from fewer columns
        residuals = np.linalg.qr(residuals.T)[1].T
    ordered = np.sort(X, axis=0)
    cuts = ordered[np.linspace(0, n - 1, min(n, 17)).round().astype(int)[:-1]]
    best = np.empty(X.shape[1])
    for part in blocks(X.shape[1], n * len(cuts)):
        below = (X[:, None, part] <= cuts[:, part]).reshape(n, -1).astype(np.float32)
        sums, counts = below.T @ residuals, below.sum(axis=0)
        between = np.vecdot(sums, sums) * n / np.maximum(counts * (n - counts), 1) * (counts < n)
        best[part] = between.reshape(len(cuts), -1).max(axis=0)
    return best / (np.vdot(residuals, residuals) / n + 1e-12)
