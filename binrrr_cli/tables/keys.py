"""The columns by which X and Y are joined."""

from dataclasses import replace

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.tables import ids
from binrrr_cli.tables.names import match_names
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.spelling import folded, is_answer, is_number, listed
from binrrr_cli.tables.table import UNNAMED, Table

Keys = tuple[str | None, str | None]  # the id of X and that of Y; several columns as `plot,year`

_FEWEST_MATCHES = 5  # equal ids under different headers, for them to be no chance


def shared_names(x: list[str], y: list[str]) -> list[str]:
    in_x = {folded(name) for name in x if name}
    return [name for name in y if folded(name) in in_x]


def own_id(table: Table, reading: Reading) -> str | None:
    """Of a table by itself: what --id names, or else the first column if it is one."""
    if named := table.matching(reading.id):
        return ",".join(named)
    # A group for each row may well be the id.
    groups = [name for name in table.matching(reading.group) if not ids.is_distinct(table, name)]
    others = table.matching([*reading.drop, *reading.categorical, *reading.coordinates])
    return ids.first_column_id(table, {*groups, *others})


def find_keys(x: Table, y: Table, reading: Reading) -> Keys:
    """The first of these: the columns that --id names, the one header in both tables, two columns
    with the same values, and each table's own id. With None for either, rows join by position."""
    shared = shared_names(x.all_names, y.all_names)
    aside = y.matching([*reading.set_aside, *reading.id])
    free = [name for name in shared if name not in aside]
    if free and (reading.id or len(free) > 1 or not _may_be_id(x, y, free[0])):
        raise _shared_error(x, y, [name for name in shared if name not in y.matching(reading.drop)])
    if reading.id:
        return _named(x, y, reading)
    # A shared column of groups or of SMILES is the id too, where X has a row for each.
    marked = y.matching([*reading.group, *filter(None, [reading.smiles])])
    free += [name for name in shared if name in marked and ids.is_distinct(x, _twin(x, name))]
    if free:
        return _twin(x, free[0]), free[0]
    if UNNAMED in x.columns and UNNAMED in y.columns:
        own: Keys = UNNAMED, UNNAMED
    else:
        own = own_id(x, reading), own_id(y, reading)
    return settled(x, y, own, reading)


def settled(x: Table, y: Table, own: Keys, reading: Reading) -> Keys:
    """Two columns with the same values, or else the tables' `own` ids."""
    keys = _with_equal_values(x, y, own, reading) or own
    if not reading.id:
        _refuse_row_counts(x, y, keys)
    return keys


def listed_id(table: Table, reading: Reading) -> str:
    """Of the rows of a list of cells, whose id comes first."""
    return ",".join(table.matching(reading.id) or table.names[:1])


def listed_keys(x: Table, y: Table, reading: Reading) -> tuple[Table, Keys]:
    """For X and the rows of a list. A matrix has no ids, so the list must number its rows."""
    y_id = listed_id(y, reading)
    if not x.names:
        numbers = y.numbers(y.names[0])
        if (0 in numbers) == (len(x) in numbers):
            raise InputError(
                f"{x.source} has no ids, so {y.source} must number its rows, from 0 or else up to "
                f"{len(x):,}; list a cell of the first or the last row, or give Y as a matrix too"
            )
        x = replace(x, columns={y_id: np.arange(len(x)) + float(len(x) in numbers)})
    x_id = ",".join(ids.key_columns(x, y_id)) or own_id(x, reading)
    if x_id is None or not x.matching([*reading.id, y_id]):
        x_id = (_with_equal_values(x, y, (x_id, y_id), reading) or (x_id, y_id))[0]
    if x_id is None:
        raise InputError(
            f"{x.source} needs a column '{y_id}' with the rows' ids, such as "
            f"{listed(ids.row_ids(y, y_id).levels, 3)}; ids are compared as text, so 007 is not 7"
        )
    return x, (x_id, y_id)


def _named(x: Table, y: Table, reading: Reading) -> Keys:
    in_x, in_y = x.matching(reading.id), y.matching(reading.id)
    if len(reading.id) == 2 and len(in_y) == 1 < len(in_x):  # X also has a column named as Y's id
        return ",".join(name for name in in_x if name != x.find(in_y[0])), in_y[0]
    if common := [pair for pair in zip(match_names(in_y, in_x), in_y, strict=True) if pair[0]]:
        return ",".join(str(own) for own, _ in common), ",".join(name for _, name in common)
    own = own_id(x, reading), own_id(y, reading)
    return own if in_x and in_y else _with_equal_values(x, y, own, reading) or own


def _twin(x: Table, name: str) -> str:
    return next(own for own in x.all_names if folded(own) == folded(name))


def _may_be_id(x: Table, y: Table, name: str) -> bool:
    """Too few values make a column a response or a category."""
    most = max(2, len(y) / 4)
    return ids.is_distinct(x, _twin(x, name)) or int(y.text(name).counts().max()) <= most


def _shared_error(x: Table, y: Table, shared: list[str]) -> InputError:
    key = ",".join(shared)
    is_key = len(shared) > 1 and len(ids.row_ids(x, key).levels) == len(x)
    return InputError(
        f"{x.source} and {y.source} both have {listed(shared)}. They may share only the id, since "
        "a response must not be its own covariate: "
        + (f"if together they name the rows, give --id '{key}'; or else " if is_key else "")
        + "rename or delete the others in one table"
    )


def _with_equal_values(x: Table, y: Table, own: Keys, reading: Reading) -> Keys | None:
    """The columns, one of each table, that have the most ids in common, whatever their headers."""
    in_y = [name for name in _candidates(y, own[1], reading, wide=False) if _may_name_rows(y, name)]
    in_x = _candidates(x, own[0], reading, wide=True) if in_y else []
    x_values, y_values = (
        {name: set(ids.comparable(ids.row_ids(table, name).levels)) for name in names}
        for table, names in ((x, in_x), (y, in_y))
    )
    common = {}
    for y_name, values in y_values.items():
        is_plain = y_name == own[1] or _is_plainly_id(y, y_name)
        for x_name, others in x_values.items():
            count, fewer = len(values & others), min(len(values), len(others))
            # Counts can pass for small ids, so those must agree almost wholly.
            share = 0.5 if is_plain or not _are_small(values) else 0.9
            if count >= max(2 if is_plain else _FEWEST_MATCHES, share * fewer):
                common[x_name, y_name] = count
    if not common:
        return None
    best, *rivals = (pair for pair, count in common.items() if count == max(common.values()))
    x_name, y_name = best
    is_doubtful = _are_small(y_values[y_name]) and x_name not in (own[0], x.names[0])
    is_doubtful = is_doubtful and not ids.is_id_header(x_name)
    if is_doubtful and _same_cells(x, x_name, y, y_name):
        return None  # a covariate such as a time, and the order is the same anyway
    rivals = [
        pair for pair in rivals if pair[1] == y_name and not _same_cells(x, x_name, x, pair[0])
    ]
    if is_doubtful or (rivals and _are_small(y_values[y_name])):
        raise InputError(
            f"{y.source}: the numbers in '{y_name}' may be those of "
            f"{listed([x_name, *(name for name, _ in rivals)])} in {x.source}. Name X's id column "
            "with --id, or delete these numbers if the tables are in the same order"
        )
    return best


def _is_plainly_id(table: Table, name: str) -> bool:
    return ids.is_id_header(name) or not any(map(is_number, ids.row_ids(table, name).levels[:100]))


def _may_name_rows(table: Table, name: str) -> bool:
    values = ids.row_ids(table, name).levels
    is_candidate = len(values) == len(table) or _is_plainly_id(table, name)
    return is_candidate and not all(is_answer(value) or not value for value in values)


def _are_small(values: set[str]) -> bool:
    """Whether they are numbers of about their own count, which any two tables may share."""
    return all(
        value.isdecimal() and len(value) < 12 and int(value) <= 10 * len(values) for value in values
    )


def _same_cells(one: Table, name: str, other: Table, other_name: str) -> bool:
    return ids.row_ids(one, name).cells() == ids.row_ids(other, other_name).cells()


def _candidates(table: Table, own: str | None, reading: Reading, wide: bool) -> list[str]:
    """Any distinct column of X may be the id; in Y, which may repeat ids, a few are looked at."""
    if own and table.matching(reading.id):
        return [own]
    names = replace(table, sparse=None).without([UNNAMED, *table.matching(reading.drop)]).names
    if wide:
        names = [name for name in names if ids.is_distinct(table, name)]
    else:
        names = names[:1] + [name for name in names[1:] if ids.is_id_header(name)]
    return names if own is None or ids.is_row_count(table, own) else [own, *names]


def _refuse_row_counts(x: Table, y: Table, keys: Keys) -> None:
    """Numbers that only count one table's rows need not be the other table's ids."""
    for counted, count, other, name in ((x, keys[0], y, keys[1]), (y, keys[1], x, keys[0])):
        if name and ids.is_row_count(counted, count):
            cells = other.text(name).cells()
            if all(map(is_number, cells[:100])) and cells != counted.text(UNNAMED).cells():
                raise InputError(
                    f"{counted.source} only numbers its rows, and {other.source} has other ids or "
                    f"another order in '{name}'. Give --id '{name}' if those numbers are its ids, "
                    "or delete them if the tables are in the same order"
                )
