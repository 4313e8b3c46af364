"""Responses as a list of cells: from rows of (row id, column id, value), or a sparse matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Ints
from binrrr_cli.tables import ids
from binrrr_cli.tables.codes import is_worded
from binrrr_cli.tables.names import unmatched
from binrrr_cli.tables.read import TableFile
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.sparse import SparseColumns
from binrrr_cli.tables.spelling import counted, is_answer, is_number, listed
from binrrr_cli.tables.table import UNNAMED, Table


@dataclass(frozen=True)
class Listing:
    size: int  # the number of rows
    responses: tuple[str, ...]
    rows: Ints  # of each cell
    columns: Ints
    values: Table  # one column, with a row for each cell
    is_matrix: bool = False  # no pair is repeated, and what a cell left out means is not said
    only_presences: bool = False
    response_name: str | None = None  # the header of the column ids
    ids: Sequence[str] = ()  # of the rows, where they have any

    def pair(self, cell: int) -> str:
        return f"('{self.ids[self.rows[cell]]}', '{self.responses[self.columns[cell]]}')"

    @classmethod
    def of(cls, table: Table, sparse: SparseColumns) -> Listing:
        cells = sparse.values.tocoo()
        column = {"stored values": cells.data.astype(float)}
        values = Table(table.source, column, table.rows[cells.row], table.na)
        return cls(len(table), sparse.names, cells.row, cells.col, values, is_matrix=True)

    def take(self, rows: Ints) -> Listing:
        """Those distinct rows, with an empty one for each -1."""
        place = np.full(self.size + 1, -1)
        place[rows] = np.arange(len(rows))
        kept = np.flatnonzero((moved := place[self.rows]) >= 0)
        values, names = self.values.take_or_empty(kept), [*self.ids, ""]
        return replace(
            self,
            ids=[names[row] for row in rows.tolist()] if self.ids else (),
            size=len(rows),
            rows=moved[kept],
            columns=self.columns[kept],
            values=values,
        )

    def among(self, names: Sequence[str | None]) -> Listing:
        """With these columns, in this order; None is an empty one."""
        place_of = {name: place for place, name in enumerate(names)}
        moved = np.array([place_of.get(name, -1) for name in self.responses])[self.columns]
        kept = np.flatnonzero(moved >= 0)
        return replace(
            self,
            responses=tuple(name or "" for name in names),
            rows=self.rows[kept],
            columns=moved[kept],
            values=self.values.take_or_empty(kept),
        )


def read_listing(
    path: Path, reading: Reading, beside: Sequence[str] | None = None
) -> tuple[Table, Listing]:
    """A table with a row for each id, which holds the id and any groups; and the cells. `beside`
    is the header of the table of covariates, if there is one."""
    table, has_header = _load(path, reading, beside or ())
    if beside is None and (lacking := unmatched(reading.drop, table.names)):
        raise table.lacks(lacking[0], "--drop")
    table = table.without(table.matching(reading.drop))
    aside = table.matching(reading.set_aside)
    key, response_name, value = _three_roles(table, reading, aside, beside or ())
    id_name = ",".join(key)
    rows, columns = ids.row_ids(table, id_name), table.text(response_name)
    ids.require_filled(table, id_name, rows)
    ids.require_filled(table, response_name, columns)
    first_cell = np.unique(rows.codes, return_index=True)[1]
    for name in aside:
        codes = table.text(name).codes
        if (differs := codes != codes[first_cell][rows.codes]).any():
            raise InputError(
                f"{table.place(name, differs.argmax())}: another value than earlier rows give "
                f"this id; if each is a row of its own, give --id '{id_name},{name}'"
            )
    values = (
        table.select(value) if value else replace(table, columns={"listed": np.ones(len(table))})
    )
    listing = Listing(
        len(first_cell),
        tuple(columns.levels),
        rows.codes,
        columns.codes,
        values,
        only_presences=not value,
        response_name=response_name if has_header else None,
        ids=rows.levels,
    )
    own = table.select([*key, *aside]).take(first_cell)
    note = f"Read {counted(len(table), 'cell')}, by '{id_name}' and '{response_name}'."
    own = replace(own, notes=(note, *own.notes))
    if not has_header:
        own = replace(own, columns={next(iter(reading.id), "id"): own.columns[key[0]]})
    return own, listing


def _three_roles(
    table: Table, reading: Reading, aside: list[str], beside: Sequence[str]
) -> tuple[list[str], str, list[str]]:
    """The row id, the column id and any value: as named, or as X shows, or else in that order."""
    value = [table.require(",".join(reading.responses), "--responses")] if reading.responses else []
    free = table.without([*value, *aside]).names
    key = table.matching(reading.id) or [name for name in free if name in beside]
    key = key or table.without(value).names[:1]  # which may also be a group, or the SMILES
    rest = [name for name in free if name not in key]
    if not key or not rest or len(rest + value) > 2:
        raise InputError(
            f"{table.source} has {counted(len(table.names), 'column')}, {listed(table.names)}, and "
            "--long takes row id, column id and perhaps a value. Leave out others with --drop, "
            "or leave out --long if the table is wide"
        )
    if (
        len(rest) == 2
        and not (reading.positive or reading.negative)
        and table.text(rest[0]).plain_numbers is not None
    ):
        rest = rest[::-1] if is_worded(table, rest[1]) else rest
    return key, rest[0], rest[1:] + value


def _load(path: Path, reading: Reading, beside: Sequence[str]) -> tuple[Table, bool]:
    """The columns that count, and whether the file has a header."""

    def load(first_is_data: bool) -> tuple[Table, bool]:
        file = TableFile.open(path, reading, lambda row: first_is_data or _is_plainly_a_cell(row))
        width = len(file.header) or 3
        is_named = reading.responses or reading.drop
        table = file.load(beside, leading=width if is_named else max(width - 1, 2))
        return table.without([UNNAMED]), bool(file.header)

    reading = reading.for_responses()
    table, has_header = load(False)
    if table.sparse:
        raise InputError(f"{table.source} is a sparse matrix, and no list; leave out --long")
    if has_header and not reading.header and _header_is_a_cell(table) and not reading.drop:
        return load(True)
    return table, has_header


def _is_plainly_a_cell(row: list[str]) -> bool:
    if len(row) < 2 or not all(row[:2]) or row in (["0", "1"], ["0", "1", "2"]):  # pandas' header
        return False
    if len(row) == 2:
        return any(map(is_number, row))
    return is_number(row[2]) or not row[2] or len(set(row[:3])) < 3


def _header_is_a_cell(table: Table) -> bool:
    """A word such as `present` or `y` may be a name or a value, but only an id recurs below."""
    if len(table.names) not in (2, 3):
        return False
    recurs, last = [name in table.text(name).levels for name in table.names], table.names[-1]
    is_value = len(recurs) == 2 or recurs[2] or is_answer(last) or table.is_missing(last)
    return any(recurs[:2]) and is_value
