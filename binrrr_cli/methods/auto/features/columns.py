"""Covariates on a common scale: sparse ones without filling their zeros, dense ones by rank."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
lazy from scipy.sparse import csr_array

from binrrr_cli.core.types import AnyFloats, Floats
from binrrr_cli.methods.auto.features.interpolation import interpolated

HIGHEST_RANK = 255  # so that a rank fits a byte
LEAST_ROWS = 5  # behind any stored knot or leaf

_PIECES = 8  # of a dense column's ranks, between the peaks of its hat functions
_FARTHEST = 1e6  # in a column's usual values; squares stay finite in float32


@dataclass(frozen=True)
class Columns:
    """A column's non-zeros get a mean square of 1. One that is seldom zero is centred instead, with
    the spread of a balanced indicator."""

    stored: ClassVar = {"centres": "float[p]", "factors": "float[p]", "shares": "float[p]"}

    centres: Floats
    factors: Floats  # 0 for a constant, and where one row alone is non-zero: a weight would show it
    shares: Floats  # the mean squares of the scaled columns

    @classmethod
    def learn(cls, X: csr_array) -> Self:
        n, p = X.shape
        counts = np.bincount(X.indices[X.data != 0], minlength=p)
        squares = np.bincount(X.indices, np.square(X.data, dtype=float), p)
        centres, sizes = np.zeros(p), np.sqrt(squares / np.maximum(counts, 1))
        if (full := np.flatnonzero(2 * counts > n)).size:
            table = X[:, full].toarray().astype(float)
            centres[full], sizes[full] = table.mean(axis=0), 2 * table.std(axis=0)
            sizes[full[np.ptp(table, axis=0) == 0]] = 0
        kept = (counts > 1) & (sizes > 0)
        shares = np.where(2 * counts > n, 0.25, counts / n) * kept
        return cls(centres * kept, np.divide(1, sizes, out=np.zeros(p), where=kept), shares)

    def apply(self, X: AnyFloats) -> csr_array:
        table = csr_array(X)
        if self.centres.any():
            table = table - csr_array(np.ones((table.shape[0], 1))) @ csr_array(self.centres[None])
        values = self.factors[table.indices]
        values *= table.data
        values = values.clip(-_FARTHEST, _FARTHEST, out=values).astype(np.float32)
        scaled = csr_array((values, table.indices.copy(), table.indptr.copy()), table.shape)
        scaled.eliminate_zeros()
        scaled.sort_indices()
        return scaled

    def terms(self, X: AnyFloats) -> tuple[csr_array, Floats]:
        """The features of an additive model, and their mean squares in the training rows."""
        return self.apply(X), self.shares


@dataclass(frozen=True)
class Ranks:
    """Each value's place among the training values of its column, from 0 to `HIGHEST_RANK`."""

    stored: ClassVar = {"knots": "float[p, knots]"}

    knots: Floats  # the means of equal runs of the sorted values

    @classmethod
    def learn(cls, X: Floats) -> Self:
        count = int(np.clip(len(X) // LEAST_ROWS, 1, HIGHEST_RANK + 1))
        runs = np.array_split(np.sort(X, axis=0).astype(float), count)
        # The clip undoes rounding, so that runs of one value give equal knots.
        return cls(np.stack([run.mean(axis=0).clip(run[0], run[-1]) for run in runs], axis=1))

    def apply(self, X: AnyFloats) -> Floats:
        """Of shape (columns, rows). Equal knots share their middle rank."""
        X = X if isinstance(X, np.ndarray) else X.toarray()
        return interpolated(X.T, self.knots, self._levels, np.float32)

    @cached_property
    def _levels(self) -> Floats:
        ends = [own.searchsorted(own) + own.searchsorted(own, "right") for own in self.knots]
        return np.rint(np.array(ends) * (HIGHEST_RANK / (2 * self.knots.shape[1])))

    def terms(self, X: AnyFloats) -> tuple[csr_array, Floats]:
        """As for `Columns`: here, hat functions of each column's rank."""
        places = self.apply(X).T * np.float32(_PIECES / HIGHEST_RANK)
        (n, p), piece = places.shape, np.minimum(places, _PIECES - 1).astype(np.int32)
        along = places - piece.astype(np.float32)
        first = piece + (_PIECES + 1) * np.arange(p, dtype=np.int32)
        values, columns = np.dstack([1 - along, along]), np.dstack([first, first + 1])
        shape = n, p * (_PIECES + 1)
        hats = csr_array((values.ravel(), columns.ravel(), np.arange(n + 1) * 2 * p), shape)
        return hats, np.full(shape[1], 2 / 3 / (_PIECES + 1))
