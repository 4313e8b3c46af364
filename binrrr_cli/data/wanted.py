"""The cells that a user wants predicted, from a file of row ids and column ids."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Ints
from binrrr_cli.tables import ids
from binrrr_cli.tables.names import match_names
from binrrr_cli.tables.read import TableFile
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.spelling import listed
from binrrr_cli.tables.table import UNNAMED, Text


@dataclass(frozen=True)
class WantedCells:
    source: str
    keys: dict[str, list[str]]  # the file's own columns, for the output
    rows: Ints  # the cells' places, with new ids after the known ones
    columns: Ints
    new_rows: list[str]
    new_columns: list[str]

    @classmethod
    def read(
        cls,
        path: Path,
        reading: Reading,
        rows: Sequence[str],
        columns: Sequence[str],
        headers: tuple[str | None, str | None],
    ) -> WantedCells:
        """`headers` are those of the known ids, by which the file's columns are found if it has
        them. Otherwise they are its first two."""

        def is_data(row: list[str]) -> bool:
            return any(
                name in own or name.isdigit()
                for name, own in zip(row, (rows, columns), strict=False)
            )

        own = reading.for_responses()
        file = TableFile.open(
            path, Reading(decimal=".", sheet=own.sheet, encoding=own.encoding), is_data
        )
        table = file.load(leading=max(len(file.header), 2)).without([UNNAMED])
        key = ids.key_columns(table, headers[0] or None)
        named = [
            name for name in [table.find(headers[1] or "response")] if name and name not in key
        ]
        rest = table.without([*key, *named]).names
        key, rest = (key, rest) if key else (rest[:1], rest[1:])
        if not key or not (named := named or rest[:1]):
            raise InputError(f"{table.source} needs two columns for --cells: row id and column id")
        row_ids, column_ids = ids.row_ids(table, ",".join(key)), table.text(named[0])
        ids.require_filled(table, key[0], row_ids)
        ids.require_filled(table, named[0], column_ids)
        at, new_rows = _locate(row_ids, rows, "row", table.source)
        across, new_columns = _locate(column_ids, columns, "column", table.source)
        header = key + named if file.header else ["row", "column"]
        keys = dict(zip(header, (table.text(name).cells() for name in key + named), strict=True))
        return cls(table.source, keys, at, across, new_rows, new_columns)


def row_numbers(start: int, count: int) -> list[str]:
    """Rows without ids count from 1."""
    return list(map(str, range(start + 1, start + count + 1)))


def _locate(wanted: Text, known: Sequence[str], kind: str, source: str) -> tuple[Ints, list[str]]:
    place_of = {name: place for place, name in enumerate(ids.comparable(list(known)))}
    names = ids.comparable(wanted.levels)
    if kind == "column":  # a response may be spelled in another way
        names = [
            match or name for name, match in zip(names, match_names(names, known), strict=True)
        ]
    if len(place_of) < len(known):
        counts = Counter(known)
        if repeated := [name for name in names if counts[name] > 1]:
            raise InputError(
                f"{source}: more than one row has the id {listed(repeated)}; give each its own"
            )
    new = [name for name in dict.fromkeys(names) if name not in place_of]
    if len(new) == len(names) > 1:
        raise InputError(
            f"none of the {kind}s in {source} ({listed(new, 3)}) is known ({listed(known, 3)}). "
            "The row id comes first, and ids are compared as text"
        )
    place_of |= {name: place for place, name in enumerate(new, len(known))}
    return np.array([place_of[name] for name in names])[wanted.codes], new
