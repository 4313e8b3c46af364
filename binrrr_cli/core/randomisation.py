"""Monte Carlo p-values for the products of two sets of residuals, with rows or groups as units."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from binrrr_cli.core.types import Floats, Ints

Statistic = Callable[[Floats], Floats]  # flattened products, one row a draw, to one value a draw

_ENOUGH_EXCEEDING = 40  # Besag and Clifford's stopping rule
_BATCH_NUMBERS = 4_000_000


@dataclass(frozen=True)
class Units:
    of_row: Ints
    members: csr_array  # (units, rows), 1 where the row belongs to the unit

    @classmethod
    def of(cls, rows: int, groups: Ints | None) -> Units:
        of_row = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        return cls(of_row, csr_array((np.ones(rows), (of_row, np.arange(rows)))))

    def products(self, features: Floats, responses: Floats) -> Floats:
        """Each unit's part of featuresᵀ·responses, flattened."""
        return np.hstack([self.members @ (column[:, None] * responses) for column in features.T])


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
    both are done and the larger p-value counts.
    """
    seen = float(statistic((features.T @ responses).ravel()))
    sizes = units.members.sum(axis=1)[:, None]
    means = units.members @ features / sizes
    # Residuals are smaller than the noise behind them, by their leverage.
    within = _inflated(features - means[units.of_row], span)
    means = _inflated(means, units.members @ span / np.sqrt(sizes))
    totals, count = units.members @ responses, len(sizes)
    within_products = units.products(within, responses) if count < len(features) else None

    def signs(size: int) -> Floats:
        return rng.integers(0, 2, (size, count), dtype=np.int8) * 2.0 - 1

    def draw(permute: bool, size: int) -> Floats:
        flips = signs(size) if within_products is not None or not permute else None
        if permute:
            order = rng.permuted(np.tile(np.arange(count), (size, 1)), axis=1)
            products = np.hstack([column[order] @ totals for column in means.T])
        else:
            products = np.hstack([(flips * column) @ totals for column in means.T])
        return statistic(
            products if within_products is None else products + flips @ within_products
        )

    batch = max(20, _BATCH_NUMBERS // max(count, features.shape[1] * responses.shape[1]))
    return max(_tail(seen, partial(draw, way), draws, batch) for way in (True, False))


def _inflated(residuals: Floats, span: Floats) -> Floats:
    return residuals / np.sqrt(np.maximum(1 - (span**2).sum(axis=1, keepdims=True), 0.01))


def _tail(seen: float, draw: Callable[[int], Floats], limit: int, batch: int) -> float:
    null = np.empty(0)
    while len(null) < limit:
        null = np.r_[null, draw(min(batch, max(100, len(null)), limit - len(null)))]
        exceeding = np.count_nonzero(null >= seen - 1e-9)
        if exceeding >= _ENOUGH_EXCEEDING:
            break
        # By Cantelli's inequality the tail is below 1/limit: more draws would show nothing.
        if len(null) >= 200 and not exceeding and (seen - null.mean()) ** 2 > limit * null.var():
            return 1 / (limit + 1)
    return (exceeding + 1) / (len(null) + 1)
