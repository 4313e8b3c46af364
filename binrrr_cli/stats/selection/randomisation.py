"""Monte Carlo p-values for the products of two sets of residuals, with rows or groups as units."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.sparse import csr_array

from binrrr_cli.core.types import Floats, Ints

Statistic = Callable[[Floats], Floats]  # flattened products, one row a draw, to one value a draw

_ENOUGH_EXCEEDING = 50  # Besag and Clifford's stopping rule
_FIRST_DRAWS = 200
_BATCH_NUMBERS = 2**23
_MOST_KURTOSIS = 0.01  # of a sum of products; it moves a tail of 1 in 10,000 by under a tenth
_MOST_NORMAL_PRODUCTS = 400  # beyond, their covariance costs more than reshuffling


@dataclass(frozen=True)
class Units:
    of_row: Ints
    members: csr_array | None  # (units, rows), 1 where the row belongs; None if each is a row

    @classmethod
    def of(cls, rows: int, groups: Ints | None) -> Units:
        of_row = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        members = csr_array((np.ones(rows), (of_row, np.arange(rows))))
        return cls(of_row, members if members.shape[0] < rows else None)

    def totals(self, columns: Floats) -> Floats:
        """Each column's sums over the units, as a row."""
        return np.ascontiguousarray((columns if self.members is None else self.members @ columns).T)


def p_value(
    statistic: Statistic,
    features: Floats,
    responses: Floats,
    span: Floats,
    units: Units,
    draws: int,
    rng: np.random.Generator,
) -> float:
    """How often chance gives a statistic of featuresᵀ·responses as large as the one seen.

    Both are residuals from the orthonormal columns `span`. Permuting units fails where their
    variances differ, and flipping their signs fails where rare levels meet rare responses, so
    both are done and the larger p-value counts. What varies within a group is always flipped.
    """
    seen = float(statistic((features.T @ responses).ravel()))
    parts = _Parts.of(features, responses, span, units)
    width, count = features.shape[1] * responses.shape[1], parts.totals.shape[1]
    is_normal = width <= _MOST_NORMAL_PRODUCTS and parts.is_normal()

    def tail(permute: bool) -> float:
        draw = parts.normal(permute, rng) if is_normal else partial(parts.reshuffled, permute, rng)
        first = _FIRST_DRAWS if is_normal else max(_FIRST_DRAWS, count // 10)
        done = exceeding = 0
        while done < draws and exceeding < _ENOUGH_EXCEEDING:
            size = min(max(first, 9 * done), max(20, _BATCH_NUMBERS // width), draws - done)
            exceeding += int(np.count_nonzero(statistic(draw(size)) >= seen - 1e-9))
            done += size
        return (exceeding + 1) / (done + 1)

    return max(tail(permute=True), tail(permute=False))


@dataclass(frozen=True)
class _Parts:
    """The products, taken apart by units, which run along the last axis."""

    means: Floats  # of each feature
    totals: Floats  # of each response
    within: Floats | None  # (features, responses, units): from the features' spread in a unit

    @classmethod
    def of(cls, features: Floats, responses: Floats, span: Floats, units: Units) -> _Parts:
        # Residuals are smaller than the noise behind them, by their leverage.
        if units.members is None:
            return cls(_inflated(features, span).T, units.totals(responses), None)
        sizes = np.bincount(units.of_row)
        means = (units.totals(features) / sizes).T
        rests = _inflated(features - means[units.of_row], span).T
        return cls(
            _inflated(means, (units.totals(span) / np.sqrt(sizes)).T).T,
            units.totals(responses),
            np.array([units.totals(rest[:, None] * responses) for rest in rests]),
        )

    def reshuffled(self, permute: bool, rng: np.random.Generator, size: int) -> Floats:
        count, products = self.totals.shape[1], []
        shape = math.ceil(size / count), count
        signs = rng.integers(0, 2, shape) * 2.0 - 1
        order = rng.random(shape).argsort() if permute else None
        for feature, mean in enumerate(self.means):
            if order is None:
                part = _rotations(signs, mean * self.totals, size)
            else:
                part = _rotations(mean[order], self.totals, size)
            if self.within is not None:
                part += _rotations(signs, self.within[feature], size)
            products.append(part)
        return np.vstack(products).T

    def is_normal(self) -> bool:
        """Whether the units are so many that reshuffled products are normal, far into the tails."""
        count = self.totals.shape[1]
        if count * _MOST_KURTOSIS < 9:  # that of two normal factors
            return False
        return _kurtosis(self.means) * _kurtosis(self.totals) < count * _MOST_KURTOSIS

    def normal(self, permute: bool, rng: np.random.Generator) -> Callable[[int], Floats]:
        """Draws with the covariance of `reshuffled`, at a cost that the units do not add to."""
        count = self.totals.shape[1]
        if permute:
            covariance = np.kron(self.means @ self.means.T, self.totals @ self.totals.T) / count
            flipped = self.within
        else:
            covariance, flipped = np.zeros((1, 1)), self.means[:, None] * self.totals
            flipped = flipped if self.within is None else flipped + self.within
        if flipped is not None:
            flipped = flipped.reshape(-1, count)
            covariance = covariance + flipped @ flipped.T
        variances, axes = np.linalg.eigh(covariance)
        root = (axes * np.sqrt(variances.clip(0))).T
        return lambda size: rng.standard_normal((size, len(root))) @ root


def _kurtosis(rows: Floats) -> float:
    """The largest among the rows, about 0."""
    squares = rows**2
    fourth, second = np.vecdot(squares, squares), squares.sum(axis=1)
    return float(np.max(rows.shape[1] * fourth / (second**2).clip(1e-300)))


def _rotations(sequences: Floats, rows: Floats, most: int) -> Floats:
    """Each row's inner products with `most` rotations of the sequences.

    A rotation of a random sequence is as random as the sequence, and one Fourier transform gives
    the products with all of them: a draw then costs log(units), not units.
    """
    count = rows.shape[1]
    turns = min(most, count)
    # Unrolled, the sequences can be padded to a length at which the transform is fast.
    unrolled, length = (
        np.hstack([sequences, sequences[:, :turns]]),
        next_fast_len(count + turns, True),
    )
    spectra = rfft(rows, length).conj()[:, None] * rfft(unrolled, length)
    return irfft(spectra, length)[..., :turns].reshape(len(rows), -1)[:, :most]


def _inflated(residuals: Floats, span: Floats) -> Floats:
    return residuals / np.sqrt(np.maximum(1 - np.einsum("ik,ik->i", span, span)[:, None], 0.01))
