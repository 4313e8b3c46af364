"""A table with a response in each row, as of taxa, turned the other way round."""

from dataclasses import replace

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.tables import ids
from binrrr_cli.tables.codes import is_worded
from binrrr_cli.tables.keys import own_id, shared_names
from binrrr_cli.tables.names import require_distinct
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.sparse import SparseColumns
from binrrr_cli.tables.spelling import TOTALS, folded, is_number, listed, name_key
from binrrr_cli.tables.table import UNNAMED, Column, Table, Text, numbered_column

_TAXON_HEADERS = ("#otu id", "#otuid", "otu id")


def is_lineage(name: str, column: Column) -> bool:
    """Whether the cells are such as `k__Fungi; p__Ascomycota`."""
    if not isinstance(column, Text):
        return False
    is_named = any(word in name_key(name) for word in ("taxon", "lineage"))
    marks = (";" in level and (is_named or "__" in level) for level in column.levels)
    return 2 * sum(marks) >= len(column.levels)


def has_responses_in_rows(y: Table, x: Table | None, reading: Reading) -> bool:
    if reading.transpose or not y.names:
        return reading.transpose
    first, *others = y.names
    if x is None:  # alone, a matrix reads either way unless it has lineages
        return not reading.responses and any(is_lineage(name, y.columns[name]) for name in others)
    if shared_names(x.names, y.names) or is_number(first):
        return False
    if name_key(first) in _TAXON_HEADERS:
        return True
    x_ids = _ids_of(x, reading)
    across = len({*map(str.lower, x_ids)} & {*map(str.lower, ids.comparable(others))})
    if 2 * across <= min(len(x_ids), len(others)):
        return False
    # Where rows and columns are both numbered, only the shape can tell.
    down = set(ids.comparable(ids.row_ids(y, own_id(y, reading) or first).levels))
    return 2 * len(down & x_ids) <= len(down) or len(y) != len(x) == across == len(others)


def upright(y: Table, x: Table | None, reading: Reading) -> tuple[Table, Table | None]:
    """With a row for each of its columns of values. Its columns of words describe the responses,
    and come back as a second table."""
    source, unnamed = f"{y.source} (transposed)", [f"y{place}" for place in range(len(y))]
    if y.sparse and not y.names:
        sparse = SparseColumns.of(unnamed, y.sparse.values.T)
        return Table(source, {}, 1 + np.arange(len(y.all_names)), y.na, sparse=sparse), None
    y, x_ids = y.densified(y.all_names), _ids_of(x, reading) if x else set()
    label = _label_column(y, x_ids)
    rest = y.without([label, UNNAMED, *y.matching(reading.drop)])
    worded = [name for name in rest.names if name not in x_ids and is_worded(rest, name)]
    samples = [name for name in rest.without(worded).names if folded(name) not in TOTALS]
    responses = unnamed
    if label is not None:
        ids.require_filled(y, label, y.text(label))
        require_distinct(responses := y.text(label).cells(), y.source, "row")
        worded += [label] * is_lineage(label, y.columns[label])

    columns: dict[str, Column] = {}
    if y.names[0] != numbered_column(0):
        columns[(x and own_id(x, reading)) or "id"] = Text.of(np.array(samples, object))
    if clash := set(columns) & set(responses):
        raise InputError(f"{y.source}: a row is named {listed([*clash])}, as the id is; rename it")
    columns |= zip(responses, _rows_as_columns(rest.select(samples)), strict=True)
    place_of = {name: place for place, name in enumerate(y.names, 1)}
    rows = np.array([place_of[name] for name in samples], np.intp)
    notes = (*y.notes, f"{y.source} has a row for each response.")
    table = Table(source, columns, rows, y.na, y.decimal, notes=notes)
    return table, replace(y.select(worded), notes=()) if worded else None


def _label_column(y: Table, x_ids: set[str]) -> str | None:
    """That of the responses' names, which may follow a column of row numbers."""
    first, *others = y.names
    if others and ids.is_row_count(y, first) and is_worded(y, others[0]):
        return others[0]
    is_values = first == numbered_column(0) and not is_worded(y, first)
    return None if is_values or first in x_ids else first


def _rows_as_columns(table: Table) -> list[Column]:
    if not table.names:
        raise InputError(f"{table.source} has no column of values to transpose")
    if any(isinstance(column, Text) for column in table.columns.values()):
        cells = np.array([table.text(name).cells() for name in table.names], object)
        return [Text.of(row) for row in cells.T]
    return list(np.array(list(table.columns.values())).T)


def _ids_of(x: Table, reading: Reading) -> set[str]:
    name = own_id(x, reading)
    if name is None and x.names and ids.is_distinct(x, x.names[0]):
        name = x.names[0]
    return set() if name is None else set(ids.comparable(ids.row_ids(x, name).levels))
