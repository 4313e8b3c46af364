"""The covariates as a matrix of numbers, with NaN in its gaps: dense, or sparse if mostly 0."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np
lazy from scipy.sparse import csr_array, hstack, vstack

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.limits import require_memory
from binrrr_cli.core.types import AnyFloats, Floats
from binrrr_cli.data.inputs import Inputs
from binrrr_cli.data.levels import Levels, level_places
from binrrr_cli.tables.table import Table, Text

# Numbers count as sparse by what they hold, so that the form of their file changes no prediction.
_SPARSE_COLUMNS, _SPARSE_SHARE = 256, 0.2
_TRANSPOSED_ROWS = 1000  # at a time, which stay in the cache
_MEMORY_PER_CELL = 40  # X, and the copies that a method makes of it


def slices(levels: tuple[Levels, ...]) -> list[slice]:
    """For each covariate, its columns of X."""
    ends = accumulate((1 if each is None else len(each) for each in levels), initial=0)
    return [slice(start, end) for start, end in pairwise(ends)]


def is_sparse(inputs: Inputs) -> bool:
    table = inputs.table
    numeric = [name for name, column in table.columns.items() if not isinstance(column, Text)]
    columns = len(numeric) + (len(inputs.sparse.names) if inputs.sparse else 0)
    if columns < _SPARSE_COLUMNS:
        return False
    filled = sum(int(np.count_nonzero(table.numbers(name))) for name in numeric)
    filled += inputs.sparse.values.count_nonzero() if inputs.sparse else 0
    return bool(filled <= _SPARSE_SHARE * columns * len(inputs))


def matrix(inputs: Inputs, levels: tuple[Levels, ...], sparse: bool) -> AnyFloats:
    """`levels` are those of the table's columns and then of the sparse ones."""
    table, further = inputs.table, None if inputs.sparse is None else inputs.sparse.values
    if not sparse:
        _check_size(table, levels)
        X = _dense(table, levels)
        return X if further is None else np.hstack([X, further.toarray()])
    width = sum(1 if own is None else len(own) for own in levels[: len(table.names)])
    pieces = [] if further is None else [further]
    if width:
        parts = [csr_array(_dense(table.take(rows), levels)) for rows in blocks(len(table), width)]
        pieces.insert(0, vstack(parts))
    X = csr_array(hstack(pieces, format="csr") if len(pieces) > 1 else pieces[0])
    return X if X.dtype.kind == "f" else X.astype(np.float32)


def _dense(table: Table, levels: tuple[Levels, ...]) -> Floats:
    values = list(_columns(table, levels))
    X = np.empty((len(table), len(values)))
    for rows in blocks(len(X), elements=_TRANSPOSED_ROWS):
        X[rows] = np.array([column[rows] for column in values]).T
    return X


def _columns(table: Table, levels: tuple[Levels, ...]) -> Iterator[Floats]:
    for name, own in zip(table.names, levels, strict=False):
        if own is None:
            yield table.numbers(name)
        else:
            words = table.text(name)
            places = level_places(words, own)[words.codes]
            yield from np.where(places < 0, np.nan, np.arange(len(own))[:, None] == places)


def _check_size(table: Table, levels: tuple[Levels, ...]) -> None:
    width = slices(levels)[-1].stop if levels else 0
    counts = ((len(each or ()), name) for name, each in zip(table.names, levels, strict=False))
    (count, name), remedy = max(counts, default=(0, "")), "use fewer rows or columns"
    if 2 * count > width:
        remedy = f"'{name}' alone has {count:,} levels: merge some, or --drop it"
    what = f"{table.source}, as {len(table):,} rows of {width:,} numbers,"
    require_memory(_MEMORY_PER_CELL * len(table) * width, what, remedy)
