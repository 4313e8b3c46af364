"""Files that state their own types: Parquet, ARFF, SciPy's npz and Matrix Market."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy import arff
lazy from pyarrow import parquet
lazy from scipy.io import mminfo, mmread
lazy from scipy.sparse import coo_array, load_npz

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.limits import require_memory
from binrrr_cli.tables.frame import as_table, keeping_digits
from binrrr_cli.tables.names import matching, require_distinct
from binrrr_cli.tables.sparse import SparseColumns
from binrrr_cli.tables.spelling import tidy
from binrrr_cli.tables.table import MEMORY_PER_CELL, UNNAMED, Table

_PIECE_CELLS = 2**20
_MEMORY_PER_NAME = 100
_ARFF_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s++|%[^\r\n]*+)*+@relation", re.IGNORECASE)
_FIRST_SPARSE_ROW = re.compile(r"^\s*@data\s*(?:%.*\n\s*)*\{", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class WholeFile:
    """A file that is read at once."""

    table: Table

    @property
    def header(self) -> list[str]:
        return self.table.all_names

    def tables(self, text: Sequence[str], leading: int) -> Iterator[Table]:
        yield self.table


class ParquetFile:
    def __init__(self, file: Any, source: str, na: tuple[str, ...], in_pieces: bool) -> None:
        self._source, self._na, self._in_pieces = source, na, in_pieces
        with _damage(source, "Parquet"):
            self._file = parquet.ParquetFile(file, pre_buffer=False, buffer_size=2**20)
            empty = self._frame(self._file.schema_arrow.empty_table(), 0)
        self.header: list[str] = list(empty.columns)
        require_distinct(self.header, source)
        if not in_pieces:
            rows, width = self._file.metadata.num_rows, len(self.header)
            require_memory(MEMORY_PER_CELL * rows * width, f"{source}, with {rows:,} rows,")

    def tables(self, text: Sequence[str], leading: int) -> Iterator[Table]:
        as_text, done = {*matching(text, self.header), *self.header[:leading]}, 0
        with _damage(self._source, "Parquet"):
            rows = max(1, _PIECE_CELLS // max(len(self.header), 8))
            is_whole = not self._in_pieces or not self._file.metadata.num_rows
            for batch in [self._file.read()] if is_whole else self._file.iter_batches(rows):
                frame = keeping_digits(self._frame(batch, done), as_text)
                table = as_table(frame, self._source, self._na)
                yield replace(table, rows=table.rows + done + 1)
                done += len(table)

    def _frame(self, batch: Any, start: int) -> pd.DataFrame:
        """With a pandas index as its first columns, unless that only counts the rows."""
        frame: pd.DataFrame = batch.to_pandas()
        for field in batch.schema:
            if field.type.num_fields and field.name in frame:  # a list or a record in each cell
                frame[field.name] = frame[field.name].map(str, na_action="ignore")
        for index in (batch.schema.pandas_metadata or {}).get("index_columns", ()):
            if isinstance(index, dict) and index["name"]:  # a range, which no column holds
                values = index["start"] + index["step"] * (start + np.arange(len(frame)))
                frame.index = pd.Index(values, name=index["name"])
        if frame.index.name or not isinstance(frame.index, pd.RangeIndex):
            names = [name or UNNAMED for name in frame.index.names]
            frame = frame.reset_index(names=names, allow_duplicates=True)
        return frame.rename(columns=lambda name: tidy(str(name)))


def is_arff(text: bytes) -> bool:
    return bool(_ARFF_START.match(text))


def arff_table(text: str, source: str, na: tuple[str, ...]) -> Table:
    """In the sparse form, a value that is left out is 0, or a category's first level."""
    form = arff.LOD if _FIRST_SPARSE_ROW.search(text) else arff.DENSE
    # The library knows neither dates, which are read as text is, nor tabs after a keyword.
    text = re.sub(r"(?im)^(\s*@attribute\s+(?:'[^']*'|\S+)\s+)date\b.*", r"\1string", text)
    text = re.sub(r"(?im)^[ \t]*(@relation|@attribute)\s+", r"\1 ", text)
    with _damage(source, "ARFF", arff.ArffException):
        content = arff.loads(text, return_type=form)
    kinds = {tidy(name): kind for name, kind in content["attributes"]}
    rows, names = content["data"], list(kinds)
    if not rows:
        raise InputError(f"{source} has a header but no rows")
    numeric = [kind in ("NUMERIC", "REAL", "INTEGER", ["0", "1"]) for kind in kinds.values()]
    if form == arff.DENSE:
        table = as_table(pd.DataFrame(rows, columns=names), source, na)
    else:
        table = _sparse_arff(rows, kinds, numeric, source, na)
    nominal = [name for name, kind in kinds.items() if isinstance(kind, list)]
    declared = tuple(name for name in nominal if sorted(kinds[name]) != ["0", "1"])
    return replace(table, rows=table.rows + 1, categories=declared)


def _sparse_arff(
    rows: list[dict[int, Any]],
    kinds: dict[str, Any],
    numeric: list[bool],
    source: str,
    na: tuple[str, ...],
) -> Table:
    cells = [(i, j, value) for i, row in enumerate(rows) for j, value in row.items() if numeric[j]]
    at, columns, values = np.array(cells, float).reshape(-1, 3).T
    places = at.astype(np.intp), (np.cumsum(numeric) - 1)[columns.astype(np.intp)]
    matrix = coo_array((values, places), (len(rows), sum(numeric))).tocsr()
    matrix.eliminate_zeros()
    names = [name for name, is_numeric in zip(kinds, numeric, strict=True) if is_numeric]
    worded = {
        name: [row.get(j, kind[0] if isinstance(kind, list) else None) for row in rows]
        for j, (name, kind) in enumerate(kinds.items())
        if not numeric[j]
    }
    table = Table(source, {}, np.arange(len(rows)), na)
    table = as_table(pd.DataFrame(worded), source, na) if worded else table
    table = replace(table, sparse=SparseColumns.of(names, matrix) if names else None)
    is_filled = 4 * matrix.nnz > len(rows) * len(names)
    return table.densified(names).select(kinds) if is_filled else table


def matrix_table(data: bytes, path: Path, na: tuple[str, ...], letter: str) -> Table:
    """From SciPy's `save_npz`, or Matrix Market."""
    is_npz = data.startswith(b"PK")
    with _damage(str(path), "a sparse matrix of scipy.sparse.save_npz" if is_npz else "a matrix"):
        if is_npz:
            parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
            require_memory(4 * sum(part.file_size for part in parts), f"reading {path}")
            matrix = load_npz(io.BytesIO(data))
            getattr(matrix, "check_format", bool)()
        else:
            require_memory(MEMORY_PER_CELL * mminfo(io.BytesIO(data))[2], f"reading {path}")
            matrix = mmread(io.BytesIO(data), spmatrix=False)
        what = f"{path}, of the shape {matrix.shape},"
        require_memory(_MEMORY_PER_NAME * sum(matrix.shape), what)
        table = as_table(matrix, str(path), na, letter)
    return replace(table, rows=table.rows + 1)


@contextmanager
def _damage(source: str, form: str, *others: type[Exception]) -> Iterator[None]:
    faults = (ValueError, KeyError, TypeError, OSError, EOFError, OverflowError, RuntimeError)
    damage: tuple[type[Exception], ...] = (*faults, zipfile.BadZipFile, zlib.error, *others)
    try:
        yield
    except InputError:
        raise
    except damage as error:
        raise InputError(f"{source} does not open as {form} ({error}); save it again") from None
