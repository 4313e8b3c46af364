"""Missing covariates, filled with their expectation given the rest of their row.

The standardised covariates are taken as Gaussian with covariance WᵀW + diag(noise): their leading
principal components, as many and as shrunk as predict held-out rows best. Where the columns say
nothing of each other, that is the column mean. Similar rows may refine it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from binrrr_cli.core.arrays import coarse, principal_axes
from binrrr_cli.core.types import AnyFloats, Floats
from binrrr_cli.data.donors import MOST_COLUMNS, Donors
from binrrr_cli.stats import conjugate
from binrrr_cli.stats.scaling import Scaling

_FEWEST_ROWS = 8
_COMPONENTS = (6, 25, 100)
_MOST_ROWS, _MOST_ROWS_IF_WIDE = 5000, 500  # that the covariance is learned from
_SHRINKAGES = (0.8, 0.5, 0.25, 0.1, 0.03, 0.01)
_LEAST_GAIN = 0.005  # in squared error, over the column means
_ROUNDS = 2  # of filling and learning again, where the training rows have gaps
_OUTLIER = 5.0  # standard deviations
_BLOCK_CELLS = 2**16
_MOST_STEPS, _TOLERANCE = 200, 1e-9


@dataclass(frozen=True)
class Imputer:
    scaling: Scaling
    loadings: Floats  # W, (components, p)
    noise: Floats
    lowest: Floats
    highest: Floats
    largest_score: float  # a standardised value counts for no more
    donors: Donors | None

    @classmethod
    def learn(cls, X: Floats, plain: bool = False) -> Imputer:
        """From training rows, with NaN for their gaps. A `plain` one has no donors, and is not
        for a model file: as many components as rows would tell which rows those were."""
        lowest, highest = (np.nan_to_num(end.reduce(X)) for end in (np.fmin, np.fmax))
        most = _MOST_ROWS if X.shape[1] <= _MOST_ROWS_IF_WIDE else _MOST_ROWS_IF_WIDE
        X = X[np.random.default_rng(0).permutation(len(X))[:most]]
        gaps = np.isnan(X)
        scaling = _observed_scaling(X, gaps, lowest)
        Z = _standardised(X, gaps, scaling, _OUTLIER)
        loadings, noise = _covariance(Z, gaps, len(Z) if plain else len(Z) // 4)
        if not plain and X.shape[1] >= len(X) - 1:
            loadings = coarse(loadings)
        donors = None
        if not plain and len(X) >= _FEWEST_ROWS and 1 < X.shape[1] <= MOST_COLUMNS:
            precision = _Precision(loadings, noise)
            filled = Z + precision.expected(Z, gaps)
            donors = Donors.learn(np.where(gaps, np.nan, Z), filled, Z - precision.misses(Z))
        return cls(scaling, loadings, noise, lowest, highest, _OUTLIER, donors)

    @classmethod
    def of_means(cls, X: Any) -> Imputer:
        """For a sparse X, whose gaps are stored NaN."""
        (n, p), gaps = X.shape, np.isnan(X.data)
        counts = np.maximum(n - np.bincount(X.indices[gaps], minlength=p), 1)
        known = (
            type(X)((np.where(gaps, 0, X.data), X.indices, X.indptr), X.shape) if gaps.any() else X
        )
        means, squares = (
            each.sum(axis=0, dtype=float) / counts for each in (known, known.power(2))
        )
        sd = np.sqrt(np.maximum(squares - means**2, 0))
        lowest, highest = np.zeros((2, p), known.dtype)
        np.minimum.at(lowest, known.indices, known.data)
        np.maximum.at(highest, known.indices, known.data)
        scaling = Scaling(means, np.divide(1, sd, out=np.zeros(p), where=sd > 0))
        ends = lowest.astype(float), highest.astype(float)
        return cls(scaling, np.zeros((0, p)), np.ones(p), *ends, _OUTLIER, None)

    @property
    def spread(self) -> Floats:
        factor = self.scaling.factor
        return np.divide(1, factor, out=np.zeros_like(factor), where=factor > 0)

    def fill(self, X: AnyFloats) -> None:
        """Replace each NaN of X, in place, by a value within its column's training range."""
        if not isinstance(X, np.ndarray):
            stored = np.flatnonzero(np.isnan(X.data))
            X.data[stored] = self.scaling.centre[X.indices[stored]]
            return
        rows = np.flatnonzero(np.isnan(X).any(axis=1))
        if not len(rows):
            return
        precision = _Precision(self.loadings, self.noise)
        step = max(32, _BLOCK_CELLS // (len(self.donors.centres) if self.donors else X.shape[1]))
        for block in np.split(rows, range(step, len(rows), step)):
            gaps = np.isnan(known := X[block])
            Z = _standardised(known, gaps, self.scaling, self.largest_score)
            expected = precision.expected(Z, gaps)
            if self.donors:
                expected = self.donors.refine(np.where(gaps, np.nan, Z), expected)
            values = self.scaling.centre + expected * self.spread
            X[block] = np.where(gaps, np.clip(values, self.lowest, self.highest), known)

    def gap_variances(self, gaps: np.ndarray) -> Floats:
        """Of each standardised gap about its fill, were it the only one of its row."""
        return gaps * np.minimum(1 / _Precision(self.loadings, self.noise).diagonal, 1).astype(
            np.float32
        )

    def errors(self, gaps: np.ndarray, count: int) -> Floats:
        """(rows, count, p): standardised draws of how far a row's gaps lie from their fill.

        By Matheron's rule, that is a draw of a whole row less the fill that its known cells give.
        """
        rng, (components, p) = np.random.default_rng(0), self.loadings.shape
        whole = rng.standard_normal((count, components)) @ self.loadings
        whole += np.sqrt(self.noise) * rng.standard_normal((count, p))
        whole = (whole - whole.mean(axis=0)) / whole.std(axis=0)
        # All draws of a row share one small system, that of the components given its known cells.
        known = self.loadings / self.noise * ~gaps[:, None]
        scores = np.linalg.solve(np.eye(components) + known @ self.loadings.T, known @ whole.T)
        return whole - scores.mT @ self.loadings * gaps[:, None]


class _Precision:
    """The inverse covariance, as diag(1/noise) − UᵀU by Woodbury's identity."""

    def __init__(self, loadings: Floats, noise: Floats) -> None:
        weighted = loadings / noise
        root = np.linalg.cholesky(np.eye(len(loadings)) + weighted @ loadings.T)
        self._U, self._noise = np.linalg.inv(root) @ weighted, noise
        self.diagonal = 1 / noise - (self._U**2).sum(axis=0)

    def times(self, Z: Floats) -> Floats:
        return Z / self._noise - (Z @ self._U.T) @ self._U

    def misses(self, Z: Floats) -> Floats:
        """Each cell, less its mean given all the others of its row."""
        return self.times(Z) / self.diagonal

    def expected(self, Z: Floats, gaps: np.ndarray) -> Floats:
        """The mean of each row's gaps given its other cells, and 0 elsewhere. Z is 0 in the gaps.

        Every row has its own linear system; conjugate gradients solve them all in a few products.
        """
        return conjugate.solve(
            lambda direction: self.times(direction) * gaps,
            -self.times(Z) * gaps,
            lambda residual: residual / self.diagonal,
            _MOST_STEPS,
            _TOLERANCE**2,
        )


def _observed_scaling(X: Floats, gaps: np.ndarray, lowest: Floats) -> Scaling:
    counts = np.maximum((~gaps).sum(axis=0), 1)
    # Summing from the lowest value gives a constant column exactly its own value as the mean.
    means = lowest + np.where(gaps, 0, X - lowest).sum(axis=0) / counts
    filled = Scaling.learn(np.where(gaps, means, X))
    return Scaling(means, filled.factor * np.sqrt(counts / len(X)))


def _standardised(X: Floats, gaps: np.ndarray, scaling: Scaling, largest: float) -> Floats:
    return np.where(gaps, 0, np.clip(scaling.apply(X), -largest, largest))


def _covariance(Z: Floats, gaps: np.ndarray, most: int) -> tuple[Floats, Floats]:
    count, shrinkage = _best_size(Z, gaps)
    if not (count := min(count, most)):
        return Z[:0].copy(), np.ones(Z.shape[1])
    loadings, noise = _shrunk(_components(Z, count), shrinkage)
    for _ in range(_ROUNDS if gaps.any() else 0):
        filled = Z + _Precision(loadings, noise).expected(Z, gaps)
        loadings, noise = _shrunk(_components(filled, count), shrinkage)
    return loadings, noise


def _components(Z: Floats, count: int) -> Floats:
    """The leading principal axes, each as long as its standard deviation."""
    values, axes = principal_axes(Z, 1e-10)
    return (axes[:, :count] * np.sqrt(values[:count] / len(Z))).T


def _shrunk(components: Floats, shrinkage: float) -> tuple[Floats, Floats]:
    loadings = np.sqrt(1 - shrinkage) * components
    return loadings, np.maximum(1 - (loadings**2).sum(axis=0), shrinkage)


def _best_size(Z: Floats, gaps: np.ndarray) -> tuple[int, float]:
    """The components and shrinkage that best predict held-out rows' cells from their others."""
    if len(Z) < _FEWEST_ROWS or Z.shape[1] < 2:
        return 0, 1.0
    held = np.arange(len(Z)) % 4 == 0
    components, rows, observed = _components(Z[~held], _COMPONENTS[-1]), Z[held], ~gaps[held]

    def error(count: int, shrinkage: float) -> float:
        misses = _Precision(*_shrunk(components[:count], shrinkage)).misses(rows)
        return round(float(np.mean(misses**2 * observed)), 9)  # rounding must not break a tie

    best = (1 - _LEAST_GAIN) * error(0, 1.0), 0, 1.0
    for count in _COMPONENTS:
        best = min(best, *((error(count, each), count, each) for each in _SHRINKAGES))
        if best[1] < count:
            break
    return best[1:]
