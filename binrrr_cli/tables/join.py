"""Which rows of two tables belong together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Ints
from binrrr_cli.tables import ids as row_names
from binrrr_cli.tables.keys import Keys, shared_names
from binrrr_cli.tables.spelling import counted, listed
from binrrr_cli.tables.table import Table, is_filled


@dataclass(frozen=True)
class NamedRows:
    table: Table
    id_name: str | None = None
    ids: list[str] | None = None

    @classmethod
    def of(cls, table: Table, id_name: str | None, *, distinct: bool = True) -> NamedRows:
        if id_name is None:
            return cls(table)
        ids = row_names.row_ids(table, id_name)
        if distinct:
            row_names.require_filled(table, id_name, ids)
            row_names.require_unique(table, id_name, ids)
        return cls(table, id_name, ids.cells())

    def alone(self) -> NamedRows:
        """Without ids or a second table, an empty row is a row only where other cells are empty."""
        table = self.table
        inner = _inner_empty_rows(table)
        if self.ids is not None or not len(inner):
            return self
        if all(is_filled(column).all() for column in table.columns.values()):
            return self
        note = f"{table.source}: kept {counted(len(inner), 'empty row')}, with every cell missing."
        return NamedRows(replace(table.restoring(inner), notes=(*table.notes, note)))


@dataclass(frozen=True)
class Join:
    left: NamedRows
    right: NamedRows
    left_rows: Ints
    right_rows: Ints
    how: str
    notes: list[str]


@dataclass(frozen=True)
class Joined:
    """X and Y in the same rows. One table that holds both is both."""

    x: Table
    y: Table
    how: str  # as in "Read 30 rows, matched by 'site'"
    x_id: str | None = None
    y_id: str | None = None
    id_name: str | None = None
    ids: list[str] | None = None
    has_visits: bool = False  # rows with the same id share a row of X
    notes: tuple[str, ...] = ()

    @classmethod
    def alone(cls, table: Table, id_name: str | None, *, may_repeat: bool) -> Joined:
        rows = NamedRows.of(table, id_name, distinct=not may_repeat).alone()
        table, how = rows.table, counted(len(rows.table), "row")
        return cls(table, table, how, id_name, id_name, id_name, rows.ids, notes=table.notes)

    @classmethod
    def of(cls, x: Table, y: Table, keys: Keys) -> Joined:
        """The rows that both have, in the order of Y, whose ids may repeat."""
        left, right = _named_rows(x, y, keys)
        matched = join(left, right)
        x = matched.right.table.take_or_empty(matched.right_rows)
        y = matched.left.table.take_or_empty(matched.left_rows)
        if None in keys or all(map(row_names.is_row_count, (x, y), keys, strict=True)):
            refuse_disagreement(x, y)
        ids = (
            right.ids if left.ids is None else [left.ids[row] for row in matched.left_rows.tolist()]
        )
        sites, notes = int(np.count_nonzero(np.bincount(matched.right_rows))), matched.notes
        if sites < len(y):
            notes.append(f"The rows are visits to {sites:,} rows of {x.source}.")
        return cls._of(x, y, keys, matched.how, ids, notes, has_visits=sites < len(y))

    @classmethod
    def of_list(
        cls,
        x: Table,
        y: Table,
        keys: Keys,
        *,
        all_of_x: bool,
        all_of_y: bool,
        more_ids: Sequence[str],
    ) -> tuple[Joined, Ints]:
        """X and the rows of a list of cells; and each row's place among those, or -1. A row that
        is kept from one table alone, or from `more_ids`, is empty in the other."""
        left, right = _named_rows(x, y, keys)
        matched, listed_ids, x_ids = join(left, right), left.ids or [], right.ids or []
        unlisted = [x_ids[row] for row in np.delete(np.arange(len(x)), matched.right_rows).tolist()]
        ids = [*listed_ids, *(unlisted if all_of_x else more_ids)]
        places = _places(ids, x_ids)
        uncovered = [ids[row] for row in np.flatnonzero(places < 0).tolist()]
        notes = [
            f"{what} for {counted(len(some), 'row')}{', left out' * (not kept)}: {listed(some)}."
            for what, some, kept in (
                ("No cell is listed", unlisted, all_of_x),
                ("No covariates", uncovered, all_of_y),
            )
            if some
        ]
        kept = np.flatnonzero((places >= 0) | all_of_y)
        y_rows, ids = np.where(kept < len(y), kept, -1), [ids[row] for row in kept.tolist()]
        x, y = x.take_or_empty(places[kept]), y.take_or_empty(y_rows)
        return cls._of(x, y, keys, matched.how, ids, notes), y_rows

    @classmethod
    def _of(
        cls,
        x: Table,
        y: Table,
        keys: Keys,
        how: str,
        ids: list[str] | None,
        notes: list[str],
        has_visits: bool = False,
    ) -> Joined:
        id_name = keys[1] if keys[1] is not None and not keys[0] else keys[0]
        how = f"{counted(len(y), 'row')}, matched {how}"
        return cls(x, y, how, *keys, id_name, ids, has_visits, (*x.notes, *y.notes, *notes))


def join(left: NamedRows, right: NamedRows) -> Join:
    """The matching rows, in the order of the left table."""
    if left.ids is None or right.ids is None:
        left, right = _of_equal_length(left, right)
        rows = np.arange(len(left.table))
        return Join(left, right, rows, rows, "by position", [])
    _refuse_shifted_indices(left, right)
    places = _places(left.ids, right.ids)
    if places.max() < 0:
        raise InputError(
            f"no id is in both {left.table.source} ({listed(left.ids, 3)}) and "
            f"{right.table.source} ({listed(right.ids, 3)}). Ids are compared as text, so 007 is "
            "not 7: spell them alike, or name each table's id column, as in --id A --id B"
        )
    notes = []
    unused = np.bincount(places[places >= 0], minlength=len(right.ids)) == 0
    for one, ids, lacking in ((left, left.ids, places < 0), (right, right.ids, unused)):
        if only := list(dict.fromkeys(ids[row] for row in np.flatnonzero(lacking).tolist())):
            notes.append(f"{counted(len(only), 'id')} only in {one.table.source}: {listed(only)}.")
    names = (f"'{one.id_name}'" if one.id_name else "the first column" for one in (right, left))
    how = f"by {' and '.join(dict.fromkeys(names))}"
    return Join(left, right, np.flatnonzero(places >= 0), places[places >= 0], how, notes)


def _named_rows(x: Table, y: Table, keys: Keys) -> tuple[NamedRows, NamedRows]:
    """Y and X. Ids that join them are filled, and distinct in X."""
    x_id, y_id = keys
    left, right = NamedRows.of(y, y_id, distinct=False), NamedRows.of(x, x_id, distinct=False)
    if x_id is not None and y_id is not None:
        row_names.require_filled(y, y_id, in_y := row_names.row_ids(y, y_id))
        # The same ids in the same order join even if a few repeat, as compounds do.
        if left.ids != right.ids or not row_names.is_distinct_text(in_y):
            right = NamedRows.of(x, x_id)
    return left, right


def _places(wanted: list[str], ids: list[str]) -> Ints:
    if wanted == ids:
        return np.arange(len(ids))
    place_of = {name: place for place, name in enumerate(row_names.comparable(ids))}
    return np.array([place_of.get(name, -1) for name in row_names.comparable(wanted)])


def refuse_disagreement(x: Table, y: Table) -> None:
    """A column that both tables have shows whether their rows are in the same order."""
    shared = shared_names(x.names, y.names)
    for name in shared:
        one, other = (table.words(table.find(name) or name).cells() for table in (x, y))
        differ = np.not_equal(row_names.comparable(one), row_names.comparable(other))
        if differ.any():
            raise InputError(
                f"{y.place(name, differ.argmax())}: another value than in the same row of "
                f"{x.source}, so the rows cannot be joined by position. Name the columns that "
                f"tell the rows apart, as in --id '{','.join(shared)}', or delete this one "
                "from a table"
            )


def _refuse_shifted_indices(left: NamedRows, right: NamedRows) -> None:
    if left.id_name and left.id_name == right.id_name:
        return
    if {ids[0] for ids in (left.ids, right.ids) if ids} != {"0", "1"}:
        return
    numbers = [str(row) for row in range(len(left.table) + 1)]
    if sorted([left.ids or [], right.ids or []]) == [numbers[:-1], numbers[1:]]:
        raise InputError(
            f"{left.table.source} and {right.table.source} number their rows from 0 in one and "
            "from 1 in the other, so a join would be off by one; save them with the same ids"
        )


def _inner_empty_rows(table: Table) -> Ints:
    return table.empty_rows[table.empty_rows < table.rows[-1]]


def _of_equal_length(left: NamedRows, right: NamedRows) -> tuple[NamedRows, NamedRows]:
    """Empty rows are layout, unless the tables line up only with them as rows of missing cells."""
    one, other = left.table, right.table
    gaps = [np.searchsorted(table.rows, _inner_empty_rows(table)) for table in (one, other)]
    if len(one) == len(other) and (not all(map(len, gaps)) or np.array_equal(gaps[0], gaps[1])):
        return left, right
    for length in (
        max(len(one), len(other)),
        max(len(one) + len(gaps[0]), len(other) + len(gaps[1])),
    ):
        restored = [_lengthened(rows, length) for rows in (left, right)]
        if restored[0] and restored[1] and len(one) != len(other):
            return restored[0], restored[1]
    cause = f"{one.source} has {counted(len(one), 'row')} and {other.source} has {len(other):,}"
    if len(one) == len(other):
        cause = f"{one.source} and {other.source} have empty rows in different places"
    raise InputError(
        f"{cause}. Without an id column in both, rows are joined by position: give both an id "
        "column, and name it with --id if need be"
        + "".join(f"\n{note}" for note in (*one.notes, *other.notes))
    )


def _lengthened(rows: NamedRows, length: int) -> NamedRows | None:
    table, lacking = rows.table, length - len(rows.table)
    if not lacking:
        return rows
    if rows.ids is None and len(_inner_empty_rows(table)) <= lacking <= len(table.empty_rows):
        return NamedRows(table.restoring(table.empty_rows[:lacking]))
    return None
