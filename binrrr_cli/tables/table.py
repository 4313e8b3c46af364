"""A table in memory: named columns of numbers or text, which remember where they came from."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.limits import require_memory
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.tables.names import match_names, matching
from binrrr_cli.tables.reading import MISSING_MARKS
from binrrr_cli.tables.sparse import SparseColumns, padded
from binrrr_cli.tables.spelling import (
    decimal_marks,
    is_number,
    listed,
    number,
    spell,
    tidy,
)

MEMORY_PER_CELL = 32
_TIDY = re.compile("[!-&(-~]*")  # ASCII without spaces or apostrophes
_PLAIN_NUMBERS = re.compile("[0-9.eE+-]*")
UNNAMED = ""  # the name of a first column without a header: R's row names, or a pandas index


@dataclass(frozen=True)
class Text:
    """A column of text, as each row's place among the distinct values. An empty cell is ""."""

    codes: Ints
    levels: list[str]

    @classmethod
    def of(cls, values: Any) -> Text:
        codes, distinct = pd.factorize(values)
        cells = distinct.tolist()
        if (kinds := set(map(type, cells))) != {str}:
            cells = [spell(cell) if isinstance(cell, float) else str(cell) for cell in cells]
        is_tidy = kinds == {int} or (
            kinds == {str} and all(cells) and _TIDY.fullmatch("".join(cells))
        )
        if (missing := codes < 0).any():
            codes[missing] = len(cells)
            cells.append("")
        return cls(codes, cells) if is_tidy else cls(codes, cells).renamed(tidy)

    def renamed(self, rename: Callable[[str], str]) -> Text:
        """The column with each value respelled. Values that become equal merge."""
        renamed = list(map(rename, self.levels))
        if len(set(renamed)) == len(renamed):
            return Text(self.codes, renamed)
        places: dict[str, int] = {}
        moved = [places.setdefault(level, len(places)) for level in renamed]
        return Text(np.array(moved, np.intp)[self.codes], list(places))

    def __getitem__(self, rows: Any) -> Text:
        codes, used = pd.factorize(self.codes[rows])
        return Text(codes, [self.levels[place] for place in used.tolist()])

    @cached_property
    def plain_numbers(self) -> Floats | None:
        """The levels as numbers, if each is empty or a number as a program writes it."""
        if _PLAIN_NUMBERS.fullmatch("".join(self.levels)):
            with suppress(ValueError):  # such as a date, or a dash
                return np.array([level or "nan" for level in self.levels], float)
        return None

    def padded(self, count: int) -> Text:
        """With so many empty cells at its end."""
        codes = np.append(self.codes, np.full(count, len(self.levels)))
        return Text(codes, [*self.levels, ""]).renamed(str) if count else self

    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.levels))

    def where(self, test: Callable[[str], bool]) -> np.ndarray:
        return np.fromiter(map(test, self.levels), bool, len(self.levels))[self.codes]

    def cells(self) -> list[str]:
        return list(map(self.levels.__getitem__, self.codes.tolist()))


Column = Floats | Text


@dataclass(frozen=True)
class Table:
    source: str
    columns: dict[str, Column]
    rows: Ints  # each row's number, as a spreadsheet shows it
    na: tuple[str, ...] = ()  # the user's own marks for a missing value
    decimal: str | None = "."  # None where the file does not show its decimal mark
    empty_rows: Ints = field(default_factory=lambda: np.zeros(0, np.intp))  # left out of `rows`
    notes: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()  # the columns that the source declares to be such
    sparse: SparseColumns | None = None  # further columns, which `names` leaves out

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @property
    def all_names(self) -> list[str]:
        return [*self.columns, *(self.sparse.names if self.sparse else ())]

    def place(self, name: str, index: int | np.integer) -> str:
        return f"{self.source}, row {self.rows[index]}, column '{name}'"

    def second_header_hint(self, index: int | np.integer) -> str:
        return ". If this row holds units or a second header, delete it" if index == 0 else ""

    def select(self, names: Iterable[str]) -> Table:
        names = list(names)
        columns = {name: self.columns[name] for name in names if name in self.columns}
        return replace(self, columns=columns, sparse=self.sparse and self.sparse.select(names))

    def without(self, names: Collection[str | None]) -> Table:
        unwanted = set(names)
        return self.select(name for name in self.all_names if name not in unwanted)

    def renamed(self, names: Sequence[str]) -> Table:
        dense, others = names[: len(self.columns)], tuple(names[len(self.columns) :])
        columns = dict(zip(dense, self.columns.values(), strict=True))
        return replace(
            self, columns=columns, sparse=self.sparse and replace(self.sparse, names=others)
        )

    def densified(self, names: Iterable[str]) -> Table:
        """With those of its sparse columns as ordinary ones."""
        if not self.sparse or not (moved := self.sparse.select(names)):
            return self
        what = f"{self.source}, as {len(self):,} full rows of {len(moved.names):,} numbers,"
        require_memory(MEMORY_PER_CELL * len(self) * len(moved.names), what)
        columns = dict(zip(moved.names, moved.values.T.toarray().astype(float), strict=True))
        return replace(self.without(moved.names), columns=self.columns | columns)

    def take(self, rows: Any) -> Table:
        columns = {name: column[rows] for name, column in self.columns.items()}
        sparse = self.sparse and self.sparse.take(rows)
        return replace(self, columns=columns, rows=self.rows[rows], sparse=sparse)

    def take_or_empty(self, rows: Ints) -> Table:
        """Those rows, with an empty one for each -1."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        if (rows >= 0).all():
            return self.take(rows)
        columns = {
            name: column.padded(1) if isinstance(column, Text) else np.append(column, np.nan)
            for name, column in self.columns.items()
        }
        sparse = self.sparse and replace(self.sparse, values=padded(self.sparse.values, 1, 0))
        return replace(self, columns=columns, rows=np.append(self.rows, 0), sparse=sparse).take(
            rows
        )

    def restoring(self, empty_rows: Ints) -> Table:
        """The table with those of its empty rows back in their places."""
        rows = np.union1d(self.rows, empty_rows)
        table = self.take_or_empty(pd.Index(self.rows).get_indexer(pd.Index(rows)))
        return replace(table, rows=rows, empty_rows=empty_rows[:0])

    def find(self, name: str) -> str | None:
        return match_names([name], self.all_names)[0]

    def matching(self, patterns: Iterable[str]) -> list[str]:
        return matching(patterns, self.all_names)

    def require(self, name: str, option: str) -> str:
        if (found := self.find(name)) is None:
            raise self.lacks(name, option)
        return found

    def lacks(self, name: str, option: str) -> InputError:
        return InputError(
            f"{self.source} has no column '{name}' for {option}; it has {listed(self.all_names, 8)}"
        )

    def text(self, name: str) -> Text:
        column = self._column(name)
        return column if isinstance(column, Text) else Text.of(column)

    def is_missing(self, cell: str) -> bool:
        if cell in MISSING_MARKS or cell in self.na:
            return True
        return bool(self.na) and number(cell, self.decimal or ".") in self.na_numbers

    def words(self, name: str) -> Text:
        """The column as text, with "" for every kind of missing value."""
        text = self.text(name)
        if not self.na and (MISSING_MARKS - {""}).isdisjoint(text.levels):
            return text
        return text.renamed(lambda cell: "" if self.is_missing(cell) else cell)

    def numbers(self, name: str) -> Floats:
        """The column as numbers, with NaN for what is missing or is not a number."""
        values = self._column(name)
        if isinstance(values, Text):
            values = self._level_numbers(name, values)[values.codes]
        return np.where(np.isin(values, self.na_numbers), np.nan, values) if self.na else values

    def _column(self, name: str) -> Column:
        return self.columns[name] if name in self.columns else self.densified([name]).columns[name]

    def _level_numbers(self, name: str, column: Text) -> Floats:
        if (plain := column.plain_numbers) is not None and self.decimal != ",":
            return plain
        decimal = self._decimal_of(name, column)
        return np.array([number(cell, decimal) for cell in column.levels])

    @property
    def na_numbers(self) -> list[float]:
        return [number(mark) for mark in self.na if is_number(mark)]

    def _decimal_of(self, name: str, column: Text) -> str:
        if marks := decimal_marks(column.levels):
            return Counter(marks).most_common(1)[0][0]
        if self.decimal:
            return self.decimal
        unclear = column.where(lambda cell: "," in cell and is_number(cell))
        if unclear.any():
            row = unclear.argmax()
            raise unclear_decimal(self.place(name, row), column.levels[column.codes[row]])
        return "."


def numbered_column(place: int) -> str:
    """The name of a column in a table without a header."""
    return f"column {place + 1}"


def is_filled(column: Column) -> np.ndarray:
    return column.where(bool) if isinstance(column, Text) else ~np.isnan(column)


def unclear_decimal(place: str, cell: str) -> InputError:
    return InputError(
        f"{place}: '{cell}' is {spell(number(cell, '.'))} with a decimal point and "
        f"{spell(number(cell, ','))} with a decimal comma; say which with --decimal point or "
        "--decimal comma"
    )
