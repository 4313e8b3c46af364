"""The role of each column: a response, a covariate, or neither."""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.tables import dates, ids
from binrrr_cli.tables.join import Joined
from binrrr_cli.tables.names import unmatched
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.spelling import TOTALS, folded, is_answer, is_number, listed
from binrrr_cli.tables.table import UNNAMED, Table, Text

SCAFFOLD = "scaffold"  # as a group, with --smiles and no column of that name
_OCCASIONS = frozenset({"year", "month", "day", "visit", "survey", "occasion", "replicate", "rep"})


@dataclass(frozen=True)
class Columns:
    responses: list[str]  # of Y
    covariates: list[str]  # of X
    notes: list[str]

    @classmethod
    def assign(cls, rows: Joined, reading: Reading, *, from_files: bool, wide: bool) -> Columns:
        """Unless Y is `wide`, its responses are in a list of cells."""
        x, y = rows.x, rows.y
        in_y = _free(y, [*ids.key_columns(y, rows.y_id), *y.matching(reading.id)], reading)
        responses, notes = _responses(y.select(in_y), rows, reading) if wide else ([], [])
        totals = _totals(y.select(in_y), responses, reading) if from_files and wide else []
        notes += [f"Left out '{name}', which is the sum of the responses." for name in totals]
        responses = [name for name in responses if name not in totals]
        if wide:
            _refuse_ids(y.select(responses), rows.has_visits, reading)
        if x is y and not (wide and reading.responses):
            return cls(responses, [], notes)
        key = ids.key_columns(x, rows.x_id)
        if key and not reading.id and dates.holds_dates(x, key[0]):  # both the id and the season
            key = []
        covariates = _free(x, [*key, *(responses + totals) * (x is y)], reading)
        if from_files:
            plain = x.select(covariates).without(x.matching(reading.categorical))
            serials = [name for name in plain.names if ids.is_numbered_by(x, name)]
            covariates = x.select(covariates).without(serials).all_names
            notes += [f"Left out '{name}', which is an id." for name in serials]
            notes += _doubtful_serials(plain.without(serials), x.names[:1])
        return cls(responses, covariates, notes)


def require_named(reading: Reading, *tables: Table, dropped_already: bool = False) -> None:
    """Refuse an option that names no column of any of the tables."""
    options = {
        "--id": reading.id,
        "--group": [name for name in reading.group if not reading.smiles or name != SCAFFOLD],
        "--coordinates": reading.coordinates,
        "--smiles": [reading.smiles] if reading.smiles else [],
        "--drop": () if dropped_already else reading.drop,
        "--categorical": () if reading.traits else reading.categorical,
    }
    for option, patterns in options.items():
        lacking = [unmatched(patterns, table.all_names) for table in tables]
        for pattern in lacking[0]:
            if all(pattern in others for others in lacking):
                raise tables[0].lacks(pattern, option)


def refuse_long(table: Table, id_name: str | None, reading: Reading) -> None:
    """Rows of (row id, column id, value) would pass for responses, or for visits."""
    if reading.responses or reading.positive or reading.threshold is not None or table.sparse:
        return
    names = table.without([UNNAMED, *table.matching(reading.set_aside)]).names
    if len(names) not in (2, 3) or id_name not in (None, UNNAMED, names[0]):
        return
    rows, columns, *values = (table.words(name) for name in names)
    pairs = len(np.unique(rows.codes.astype(np.int64) * len(table) + columns.codes))
    is_response = all(word in ("0", "1", "") or is_answer(word) for word in rows.levels)
    if is_response or len(rows.levels) == len(table) or len(columns.levels) < 2:
        return
    has_names = not any(is_number(word) or is_answer(word) or not word for word in columns.levels)
    few_values = bool(values) and sum(map(bool, values[0].levels)) <= 2
    is_grid = len(table) >= 3 * ids.MANY_ROWS and pairs == len(table)
    is_grid &= min(len(rows.levels), len(columns.levels)) > 2 and (few_values or bool(id_name))
    if is_grid or (has_names and pairs >= ids.NEARLY_ALL * len(table)):
        only_found = bool(values) and bool((table.numbers(names[2]) > 0).all())
        raise InputError(
            f"{table.source}: {listed(names)} look like a row id, a column id"
            f"{' and a value' * len(values)}. Give --long"
            + " --blank absent, for a list of what was found" * (only_found and not reading.blank)
            + ("" if has_names else "; if they are counts, give --threshold 0")
        )


def _free(table: Table, taken: list[str], reading: Reading) -> list[str]:
    unwanted = {UNNAMED, *taken, *table.matching(reading.set_aside)}
    return [name for name in table.all_names if name not in unwanted]


def _doubtful_serials(covariates: Table, first: list[str]) -> list[str]:
    """Numbers that count the rows, or that rise down the first column, may be a time or an id."""
    if len(covariates) < ids.MANY_ROWS:
        return []
    distinct = [name for name in covariates.names if ids.is_distinct(covariates, name)]
    columns = {name: covariates.columns[name] for name in distinct}
    numbers = {
        name: column.plain_numbers if isinstance(column, Text) else column
        for name, column in columns.items()
    }
    return [
        f"'{name}' numbers the rows, yet is a covariate; if it is an id, give --id or --drop."
        for name, values in numbers.items()
        if values is not None and not (values % 1).any()
        if ids.numbers_rows(values) or (name in first and (np.diff(values) > 0).all())
    ]


def _responses(table: Table, rows: Joined, reading: Reading) -> tuple[list[str], list[str]]:
    names, notes = table.all_names, []
    if lacking := unmatched(reading.responses, names):
        raise table.lacks(lacking[0], "--responses")
    if reading.responses:
        chosen = set(table.matching(reading.responses))
        names = [name for name in names if name in chosen]
    elif reading.smiles and rows.x is rows.y:  # a chemist's table also has names and remarks
        worded = [name for name in table.names if _is_remark(table, name, reading)]
        names = table.without(worded).all_names
        notes += [f"Not responses, so not used: {listed(worded)}."] * bool(worded)
    if not names:
        raise InputError(f"{table.source} has no response column; check its separator and header")
    return names, notes


def _is_remark(table: Table, name: str, reading: Reading) -> bool:
    if not isinstance(table.columns[name], Text):
        return ids.is_id_header(name) and ids.is_distinct(table, name)
    words = set(map(folded, table.words(name).levels)) - {""}
    known = set(map(folded, (*reading.positive, *reading.negative)))
    return (
        bool(words)
        and not any(word in known or is_answer(word) for word in words)
        and (2 * sum(map(is_number, words)) < len(words))
    )


def _totals(table: Table, responses: list[str], reading: Reading) -> list[str]:
    """A spreadsheet's sum of each row is no response, and as a covariate it would leak them."""
    asked_for = {folded(name) for given in reading.responses for name in given.split(",")}
    named = [name for name in table.names if folded(name) in TOTALS - asked_for]
    parts = [name for name in responses if name not in named]
    if not named or len(parts) < 2:
        return []
    sums = sum(np.nan_to_num(table.numbers(name)) for name in parts)
    return [name for name in named if np.allclose(np.nan_to_num(table.numbers(name)), sums)]


def _refuse_ids(responses: Table, has_visits: bool, reading: Reading) -> None:
    """An id column that was not recognised would pass for counts, or for a column of "no"."""
    if len(responses) < ids.MANY_ROWS or len(responses.names) < 2:
        return
    for name, column in responses.columns.items():
        if has_visits and folded(name) in _OCCASIONS and not reading.responses:
            raise InputError(
                f"{responses.source}, column '{name}' tells the visits apart, and is no response; "
                f"give it to --group or --drop"
            )
        start = (column.codes if isinstance(column, Text) else column)[: ids.MANY_ROWS]
        if len(np.unique(start)) == ids.MANY_ROWS and _is_id(responses, name, reading):
            raise InputError(
                f"{responses.source}, column '{name}': a different value in every row, as in an id "
                f"and unlike a response. Give --id '{name}' or --drop '{name}'"
                + (", or --threshold 0 if these are counts" if reading.threshold is None else "")
            )


def _is_id(responses: Table, name: str, reading: Reading) -> bool:
    values = responses.numbers(name)
    if np.isnan(values).all():
        return sum(map(bool, responses.words(name).levels)) == len(values)
    if not np.array_equal(values, values.round()):
        return False
    if ids.is_id_header(name) and len(np.unique(values)) == len(values):
        return True
    if reading.threshold is not None:
        return ids.numbers_rows(values)
    # An abundant species can differ in every row too, but only among other large counts.
    large = ((responses.numbers(other) > 9).any() for other in responses.columns if other != name)
    return ids.numbers_rows(values) or (not any(large) and len(np.unique(values)) == len(values))
