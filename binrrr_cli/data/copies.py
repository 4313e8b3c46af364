"""Rows whose covariates repeat beyond what chance explains.

Two tests find them. A row may be too improbable to occur twice, were its columns independent. In a
table of few and coarse columns, where none is, the pairs of equal rows are set against the pairs
that differ in one column: chance gives both kinds, however the columns depend on one another.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.util import hash_array
lazy from scipy.sparse import csr_array
lazy from scipy.special import pdtrc

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.types import Flags, Floats, Ints
from binrrr_cli.data.inputs import Grouping, Inputs
from binrrr_cli.tables.spelling import counted
from binrrr_cli.tables.table import Column, Text
lazy from binrrr_cli.data.dataset import Dataset

_IMPROBABLE = 25.0  # minus the log of the expected repeats; it leaves room for correlated columns
_LARGEST_SHARE = 0.1  # more rows than this with the same covariates are a category
_MOST_COARSE_COLUMNS = 64
_FEWEST_MEASUREMENTS = 20  # distinct values, whose gaps show that they lie on no grid
_EXCESS = 2.0  # times the equal pairs that chance explains


def with_copies(data: Dataset) -> Dataset:
    """The data with its copies as groups, unless it has groups already."""
    if data.inputs.groupings or (codes := find(data.inputs)) is None:
        return data
    repeats = len(codes) - int(codes.max() + 1)
    note = (
        f"{counted(repeats, 'row')} repeat{'s' * (repeats == 1)} another row's covariates, beyond "
        "what chance explains; such rows count as one group."
    )
    inputs = replace(data.inputs, groupings=(Grouping.unnamed(codes),))
    return replace(data, inputs=inputs, notes=(*data.notes, note))


def find(inputs: Inputs) -> Ints | None:
    """A code from 0 for each row, which copies share; or None if there are none."""
    columns = list(inputs.table.columns.values())
    columns += [] if inputs.coordinates is None else list(inputs.coordinates.T)
    sparse = None if inputs.sparse is None else inputs.sparse.values
    if sparse is not None and sparse.shape[1] <= _MOST_COARSE_COLUMNS:
        columns, sparse = [*columns, *sparse.toarray().T], None
    n = len(inputs)
    if (pattern := _patterns(n, columns, sparse)) is None:
        return None
    sizes = np.bincount(pattern)[pattern]
    repeated = (sizes > 1) & (sizes <= max(_LARGEST_SHARE * n, 3)) & ~_blank(n, columns, sparse)
    copied = _improbable(repeated, columns, sparse)
    if sparse is None and (copied != repeated).any():
        coarse = _categories(columns)
        if 0 < len(coarse) <= _MOST_COARSE_COLUMNS and _too_many(sizes[repeated], coarse):
            copied = repeated
    return pd.factorize(np.where(copied, pattern, -1 - np.arange(n)))[0] if copied.any() else None


def exact(data: Dataset) -> Ints | None:
    """As `find`, for the copies whose responses are the same too."""
    if (codes := find(data.inputs)) is None:
        return None
    answers = data.Y @ np.random.default_rng(0).integers(2**40, size=len(data.responses))
    return pd.factorize(hash_array(codes) ^ answers.view(np.uint64))[0]


def _values(column: Column) -> np.ndarray:
    """Equal where the cells are, bit for bit: with one zero and one NaN."""
    if isinstance(column, Text):
        return column.codes
    return np.where(np.isnan(column), np.inf, column + 0.0)


def _patterns(n: int, columns: list[Column], sparse: csr_array | None) -> Ints | None:
    """A code that equal rows share, or None as soon as all rows are seen to differ."""
    hashes = np.zeros(n, np.uint64)
    if sparse is not None:
        for rows in blocks(n, sparse.nnz // n, 2**16):
            hashes[rows] = _sparse_hashes(sparse[rows])
    for count, column in enumerate(columns, 1):
        hashes = hash_array(hashes + hash_array(_values(column)) + np.uint64(count))
        if count.bit_count() == 1 and not _equal_pairs(hashes):
            return None
    return pd.factorize(hashes)[0] if _equal_pairs(hashes) else None


def _sparse_hashes(rows: csr_array) -> np.ndarray:
    cells = hash_array(rows.data.astype(float).view(np.uint64) ^ hash_array(rows.indices))
    running = np.zeros(len(cells) + 1, np.uint64)
    np.cumsum(cells * (rows.data != 0), out=running[1:])
    return np.diff(running[rows.indptr])


def _equal_pairs(keys: np.ndarray) -> float:
    counts = np.unique_counts(keys).counts
    return float(counts @ (counts - 1) / 2)


def _blank(n: int, columns: list[Column], sparse: csr_array | None) -> Flags:
    """Rows of gaps and, in a wide table, of zeros: alike only in that nothing was found."""
    least = 0 if sparse is not None or len(columns) > _MOST_COARSE_COLUMNS else -1
    rows = np.arange(n) if sparse is None else np.flatnonzero(abs(sparse).sum(axis=1) == 0)
    for column in columns:
        own = column[rows]
        rows = rows[~(own.where(bool) if isinstance(own, Text) else np.abs(own) > least)]
    return np.bincount(rows, minlength=n) > 0


def _improbable(rows: Flags, columns: list[Column], sparse: csr_array | None) -> Flags:
    """Those of the `rows` that independent columns would not give twice."""
    n, surprise = len(rows), np.zeros(len(rows))
    needed = _IMPROBABLE + math.log(n)
    if sparse is not None:
        filled = sparse != 0
        shares = (filled.sum(axis=0) + 0.5) / (n + 1)
        surprise += filled @ np.log(1 / shares - 1) - np.log1p(-shares).sum()
    for column in columns:
        if (surprise[rows] > needed).all():
            break
        codes, values = pd.factorize(_values(column))
        counts = np.bincount(codes)
        own = np.log(n / counts)
        if not isinstance(column, Text) and _is_measured(values):
            own[counts <= 5 * np.median(counts)] = np.inf  # but not a detection limit, or a gap
        surprise += own[codes]
    return rows & (surprise > needed)


def _is_measured(values: Floats) -> bool:
    """Whether the gaps between distinct values are as irregular as those of continuous numbers.
    On a grid, such as ages or their logarithms, one gap is much like the next."""
    gaps = np.diff(np.sort(values[np.isfinite(values)]))
    if len(gaps) < _FEWEST_MEASUREMENTS:
        return False
    return bool(np.quantile(np.abs(np.diff(np.log(gaps))), 0.25) > 0.15)


def _categories(columns: list[Column]) -> list[Ints]:
    """Each column's codes, without those that only restate a category or a whole-number scale."""
    coded = list(_merging_indicators(columns))
    if len(coded) > _MOST_COARSE_COLUMNS:
        return [codes for codes, _ in coded]
    kept: list[tuple[Ints, bool]] = []
    for codes, stepped in sorted(coded, key=lambda each: (-each[0].max(), not each[1])):
        if np.ptp(codes) and not any(_determines(other, codes) for other, may in kept if may):
            kept.append((codes, stepped))
    return [codes for codes, _ in kept]


def _merging_indicators(columns: list[Column]) -> Iterator[tuple[Ints, bool]]:
    """Codes, and whether they are levels or even steps. Neighbouring 0/1 columns that are never 1
    together are one category."""
    levels: Ints | None = None
    for column in columns:
        indicator = not isinstance(column, Text) and np.isin(column, (0, 1)).all()
        if levels is not None and not (indicator and not levels[column == 1].any()):
            yield levels, True
            levels = None
        if indicator:
            levels = np.zeros(len(_values(column)), int) if levels is None else levels
            levels[column == 1] = levels.max() + 1
        else:
            codes, values = pd.factorize(_values(column))
            gaps = np.diff(np.sort(values[np.isfinite(values)]))
            yield codes, not len(gaps) or bool(np.median(gaps) < 1.5 * gaps.min())
    if levels is not None:
        yield levels, True


def _determines(codes: Ints, other: Ints) -> bool:
    image = np.empty(codes.max() + 1, other.dtype)
    image[codes] = other
    return np.array_equal(image[codes], other)


def _too_many(sizes: Ints, columns: list[Ints]) -> bool:
    """Whether chance fails to explain repeated rows, each of which is one of `sizes` equal ones."""
    n, pairs = len(columns[0]), (sizes - 1).sum() / 2
    weights = np.random.default_rng(0).integers(2**63, size=len(columns), dtype=np.uint64)
    parts = [
        hash_array(codes) * (2 * weight + 1) for codes, weight in zip(columns, weights, strict=True)
    ]
    whole = np.sum(parts, axis=0)
    # For each column: the pairs that differ in it alone, times the odds of agreeing in it.
    agreeing, equal = np.array([_equal_pairs(codes) for codes in columns]), _equal_pairs(whole)
    near = np.array([_equal_pairs(whole - part) for part in parts]) - equal
    expected = near * agreeing / (n * (n - 1) / 2 - agreeing)
    if pairs > _EXCESS * expected.mean() and _is_regular(np.unique_counts(whole).counts):
        return True
    # Their sum, and not their mean, leaves room for columns that go together.
    return bool(pairs > _EXCESS * expected.sum() and pdtrc(pairs - 1, expected.sum() + 0.5) < 1e-3)


def _is_regular(sizes: Ints) -> bool:
    """Whether one number of repeats stands out, as when every row is entered twice. Independent
    rows, from any distribution, make k!·(patterns seen k times) log-convex in k."""
    roots = np.sqrt(np.bincount(sizes, minlength=sizes.max() + 2))
    k, lowest, highest = (
        np.arange(2, len(roots) - 1),
        (roots - 1.5).clip(0) ** 2,
        (roots + 1.5) ** 2,
    )
    return bool((k * lowest[k] ** 2 > (k + 1) * highest[k - 1] * highest[k + 1]).any())
