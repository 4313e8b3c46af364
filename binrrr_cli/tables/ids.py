"""Which columns name a table's rows."""

import re
from collections.abc import Collection

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Floats
from binrrr_cli.tables.spelling import folded, is_answer, is_number
from binrrr_cli.tables.table import UNNAMED, Table, Text

MANY_ROWS = 10  # from here on, a different value in every row suggests an id
NEARLY_ALL = 0.8  # of the rows: text with more distinct values than this is no category
BETWEEN_KEYS = " | "  # in the id of a row that several columns name
_UNITS = (
    "sample|site|plot|station|relev[eé]|quadrat|transect|stand|location|record|specimen|individual"
    "|subject|patient|compound|otu|feature|row|id|index|key"
)
_ID_HEADERS = (
    re.compile(rf"#?({_UNITS})?[ ._-]?(id|no|nr|num|number|code|name)?\.?", re.IGNORECASE),
    re.compile(r"id[ ._-].*|.*[ ._-](id|nr|no)\.?|[cfs]id|objectid", re.IGNORECASE),
    re.compile(r".*[a-z]I[Dd]"),
)
_ALSO_MEASUREMENTS = ("row", "index", "number", "num", "no")  # an id only as the first column
_GEOMETRY = re.compile(r"(MULTI)?(POINT|LINESTRING|POLYGON) ?Z? ?\(", re.IGNORECASE)


def first_column_id(table: Table, taken: Collection[str | None] = ()) -> str | None:
    """The first column, if it is unnamed or plainly names the rows; else one named as an id."""
    if not table.names:
        return None
    first = table.names[0]
    free = [name for name in table.names if name not in taken]
    named = next((name for name in free if folded(name) == "id"), None)
    named = named or next((name for name in free if is_numbered_by(table, name)), None)
    if first == UNNAMED:  # R and pandas put row numbers before a table's own id column
        return named if named and all(map(str.isdigit, table.text(first).levels)) else first
    is_qiime = first.startswith("#") and is_id_header(first[1:])  # as #SampleID and #OTU ID
    if first not in taken and (is_qiime or is_distinct_text(table.text(first))):
        return first
    return (
        first
        if first not in taken and is_serial(table, first) and folded(named or "") != "id"
        else named
    )


def is_id_header(name: str) -> bool:
    return bool(name) and any(pattern.fullmatch(name) for pattern in _ID_HEADERS)


def is_distinct_text(column: Text) -> bool:
    """From ten rows on, a few may repeat another, as a compound does that was tested twice."""
    rows = len(column.codes)
    if len(column.levels) < (rows if rows < MANY_ROWS else NEARLY_ALL * rows):
        return False
    sample = column.levels[:200]
    # A leading zero marks a code, as in 007.
    values = [cell for cell in sample if is_number(cell) or is_answer(cell) or not cell]
    codes = [cell for cell in values if cell.isdigit() and len(cell) > 1 and cell[0] == "0"]
    return not _GEOMETRY.match(sample[0]) and (bool(codes) or 2 * len(values) < len(sample))


def is_serial(table: Table, name: str) -> bool:
    """Whether distinct whole numbers are ids: by their header, or as row numbers out of order."""
    if not is_distinct(table, name) or len(table) < 3:
        return False
    values = np.array([_whole(cell) for cell in table.text(name).cells()])
    if np.isnan(values).any():
        return False
    return is_id_header(name) or (numbers_rows(values) and len(set(np.diff(values))) > 1)


def is_numbered_by(table: Table, name: str) -> bool:
    """Whether a column holds many distinct whole numbers under the header of an id."""
    is_plain = is_id_header(name) and folded(name) not in _ALSO_MEASUREMENTS
    return len(table) >= MANY_ROWS and is_plain and is_serial(table, name)


def is_distinct(table: Table, name: str) -> bool:
    column = table.columns[name]
    if isinstance(column, Text):
        return len(column.levels) == len(table) and "" not in column.levels
    # A look at the start clears nearly every column.
    samples = (column[:MANY_ROWS], column)
    return all(not (each % 1).any() and len(np.unique(each)) == len(each) for each in samples)


def numbers_rows(values: Floats) -> bool:
    """Whether the values are consecutive whole numbers in some order, and too many for chance."""
    if len(values) < MANY_ROWS or values.max() != values.min() + len(values) - 1:
        return False
    return np.array_equal(np.sort(values), np.floor(values.min()) + np.arange(len(values)))


def is_row_count(table: Table, name: str | None) -> bool:
    """Whether the column is the 0, 1, 2, ... of pandas or the 1, 2, 3, ... of R."""
    if name != UNNAMED or not (cells := table.text(name).cells()) or cells[0] not in ("0", "1"):
        return False
    return cells == list(map(str, range(int(cells[0]), int(cells[0]) + len(cells))))


def key_columns(table: Table, id_name: str | None) -> list[str]:
    """The columns of an id such as `plot,year`; none unless the table has them all."""
    if id_name is None or id_name in table.columns:
        return [] if id_name is None else [id_name]
    found = [table.find(id_name) or table.find(part.strip()) for part in id_name.split(",")]
    return [] if None in found else list(dict.fromkeys(filter(None, found)))


def row_ids(table: Table, id_name: str) -> Text:
    first, *others = (table.text(name) for name in key_columns(table, id_name))
    if not others:
        return first
    parts = zip(first.cells(), *(column.cells() for column in others), strict=True)
    return Text.of(np.array([BETWEEN_KEYS.join(row) if all(row) else "" for row in parts], object))


def id_columns(id_name: str, ids: list[str]) -> dict[str, list[str]]:
    """The ids as the columns that they were read from, for an output."""
    names = id_name.split(",")
    if len(names) == 1 or any(each.count(BETWEEN_KEYS) != len(names) - 1 for each in ids):
        return {id_name: ids}
    parts = zip(*(each.split(BETWEEN_KEYS) for each in ids), strict=True)
    return dict(zip(names, map(list, parts), strict=True))


def comparable(ids: list[str]) -> list[str]:
    """Ids are text, but R writes 100000 as 1e+05 and pandas may write it as 100000.0."""
    joined = "\n".join([*ids, ""])
    if "e+" not in joined and ".0\n" not in joined:
        return ids
    return [each if np.isnan(whole := _whole(each)) else _digits(each, whole) for each in ids]


def require_filled(table: Table, name: str, ids: Text) -> None:
    if "" in ids.levels:
        row = ids.where(bool).argmin()
        raise InputError(
            f"{table.place(name, row)}: the id is empty; give the row an id, or delete it"
            + table.second_header_hint(row)
        )


def require_unique(table: Table, name: str, ids: Text) -> None:
    if len(ids.levels) < len(table):
        repeated = (ids.counts() > 1).argmax()
        first, second = table.rows[ids.codes == repeated][:2]
        raise InputError(
            f"{table.source}: the id '{ids.levels[repeated]}' is repeated, in rows {first} and "
            f"{second} of column '{name}'. Give each row its own id, or name the columns that "
            "tell the rows apart, as in --id plot,year"
        )


def _whole(cell: str) -> float:
    return float(cell) if re.fullmatch(r"\d+(\.0)?|\d(\.\d+)?e\+\d\d", cell, re.ASCII) else np.nan


def _digits(cell: str, whole: float) -> str:
    return f"{whole:.0f}" if "e" in cell else cell.removesuffix(".0")
