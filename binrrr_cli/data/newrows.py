"""New rows, read as a model's training rows were. A long file comes in pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.responses import as_table
from binrrr_cli.core.types import AnyLabels, Labels
from binrrr_cli.data.given import known_labels
from binrrr_cli.data.inputs import Inputs
from binrrr_cli.data.roles import Roles
from binrrr_cli.data.wanted import row_numbers
from binrrr_cli.tables import covariates, ids, keys, transposed
from binrrr_cli.tables.answers import means_no
from binrrr_cli.tables.coding import Coding
from binrrr_cli.tables.columns import refuse_long
from binrrr_cli.tables.join import Joined, NamedRows, join, refuse_disagreement
from binrrr_cli.tables.listing import Listing, read_listing
from binrrr_cli.tables.names import match_names, unmatched
from binrrr_cli.tables.read import TableFile, read_table
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.sparse import padded
from binrrr_cli.tables.spelling import counted, listed
from binrrr_cli.tables.table import UNNAMED, Table


@dataclass(frozen=True)
class NewRows:
    inputs: Inputs
    given: AnyLabels | None
    id_name: str | None
    keys: dict[str, list[str]]  # the id columns, if there are any
    start: int  # the rows that came before

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def names(self) -> list[str]:
        """The ids or, without them, the rows' numbers."""
        if not self.keys:
            return row_numbers(self.start, len(self))
        return list(map(ids.BETWEEN_KEYS.join, zip(*self.keys.values(), strict=True)))

    @property
    def labels(self) -> Labels | None:
        return None if self.given is None else as_table(self.given)

    def take(self, rows: slice) -> NewRows:
        given = None if self.given is None else self.given[rows]
        keys = {name: cells[rows] for name, cells in self.keys.items()}
        return NewRows(self.inputs.take(rows), given, self.id_name, keys, self.start + rows.start)


class NewTable:
    """Once its pieces have been read, `notes` says what they held. The `training` tables are read
    as the fit read them: rows of responses may share a row of covariates, and a blank be a no."""

    def __init__(
        self,
        roles: Roles,
        coding: Coding,
        responses: Sequence[str],
        reading: Reading,
        *,
        training: bool = False,
    ) -> None:
        self._roles, self._coding, self._training = roles, coding, training
        if training and coding.blank == "absent":
            reading = replace(reading, blank=reading.blank or "absent")
        self._responses, self._reading = responses, reading
        self._notes: dict[str, None] = {}
        self._rows = self._missing = 0
        self._summary = ""

    @property
    def notes(self) -> list[str]:
        return [self._summary, *self._notes]

    def pieces(self, path: Path, given_path: Path | None, whole: bool = False) -> Iterator[NewRows]:
        roles, reading = self._roles, self._reading
        marked = replace(reading, na=(*roles.na, *reading.na))
        file = TableFile.open(path, marked, in_pieces=not whole and given_path is None)
        as_text = [roles.id_name or "id", *roles.categories, *roles.groups]
        id_name = None
        for table in file.pieces(as_text):
            id_name = id_name if self._rows else self._id_name(table, roles.needed)
            rows, given = NamedRows.of(table, id_name, distinct=False).alone(), None
            if given_path is not None:
                rows, given = self._given(rows, given_path)
            for_given = set(reading.na if given_path else ()) - set(roles.na)
            table, mark_notes = covariates.without_marks(rows.table, for_given)
            inputs, key = roles.read(table, reading.dayfirst), ids.key_columns(table, id_name)
            known = [*roles.columns, *(self._responses if given_path == path else ())]
            used = match_names(known, table.all_names)
            if extra := table.without([UNNAMED, *key, *used]).all_names:
                mark_notes.append(f"Not in the model, so not used: {listed(extra)}.")
            self._note(*table.notes, *mark_notes, *inputs.table.notes)
            columns = {name: table.text(name).cells() for name in key}
            piece = NewRows(inputs, given, id_name, columns, self._rows)
            self._rows += len(piece)
            self._missing += covariates.count_missing(inputs.table)
            self._summary = f"Read {counted(self._rows, 'row')}; {inputs.describe(self._missing)}."
            yield piece

    def _note(self, *notes: str) -> None:
        self._notes.update(dict.fromkeys(notes))

    def _id_name(self, table: Table, others: Sequence[str]) -> str | None:
        if named := table.matching(self._reading.id):
            return ",".join(named)
        if self._reading.id and (len(self._reading.id) == 1 or others is not self._responses):
            raise table.lacks(unmatched(self._reading.id, table.all_names)[0], "--id")
        smiles = self._roles.fingerprint and table.find(self._roles.fingerprint.column)
        as_in_training = ",".join(ids.key_columns(table, self._roles.id_name or None))
        taken = match_names([*others, *self._roles.coordinates], table.names)
        own = as_in_training or ids.first_column_id(table, set(taken))
        return smiles or None if own is None else own

    def _read_given(
        self, rows: NamedRows, path: Path
    ) -> tuple[NamedRows, Table, str | None, Listing | None]:
        """The rows under the ids that the file knows them by, its table, its id and any cells."""
        reading = self._reading.for_responses()
        if reading.long:
            table, listing = read_listing(path, reading, rows.table.all_names)
            if rows.ids is None and "0" in listing.ids:
                raise InputError(f"{path} names the row 0; rows without ids count from 1")
            if rows.ids is None:
                rows = NamedRows(rows.table, "row", row_numbers(0, len(rows.table)))
            return rows, table, keys.listed_id(table, reading), listing
        table = read_table(path, reading, [self._roles.id_name or "id"], letter="y")
        may_be_across = reading.transpose or not any(match_names(self._responses, table.all_names))
        if may_be_across and transposed.has_responses_in_rows(table, rows.table, reading):
            table = transposed.upright(table, rows.table, reading)[0]
        elif may_be_across:
            refuse_long(table, None, reading)
        id_name = self._id_name(table, self._responses)
        if not (id_name and rows.id_name):
            own, id_name = keys.settled(rows.table, table, (rows.id_name, id_name), reading)
            rows = rows if own == rows.id_name else NamedRows.of(rows.table, own, distinct=False)
        return rows, table, id_name, None

    def _given(self, rows: NamedRows, path: Path) -> tuple[NamedRows, AnyLabels]:
        """The rows, and what a table of some of the responses knows of them."""
        rows, table, id_name, listing = self._read_given(rows, path)
        known = NamedRows.of(table, id_name, distinct=False)
        repeats = known.ids and known.ids != rows.ids and len(set(known.ids)) < len(known.ids)
        if self._training and rows.ids and repeats:
            both = Joined.of(rows.table, table, (rows.id_name, id_name))
            rows = NamedRows(both.x, rows.id_name, both.ids)
            known = NamedRows(table := both.y, id_name, both.ids)
        matched = join(rows, known if known.ids == rows.ids else NamedRows.of(table, id_name))
        table = matched.right.table
        if rows.ids is None or known.ids is None:
            refuse_disagreement(matched.left.table, table)
        is_whole = self._training and listing is not None and means_no(listing, self._reading)
        reading = replace(self._reading, blank="absent") if is_whole else self._reading
        labels, names = known_labels(self._coding, self._responses, table, reading, listing)
        places = np.full(len(matched.left.table), -1)
        places[matched.left_rows] = matched.right_rows
        given = padded(labels, 1, 0)[places]
        if is_whole:
            given[places < 0] = -1
        per_row = (given != 0).sum(axis=1)
        self._note(
            f"Given {counted(per_row.sum(), 'known response')} ({(given > 0).sum():,} yes) for "
            f"{counted(np.count_nonzero(per_row), 'row')}, matched {matched.how}.",
            *table.notes,
            *matched.notes,
        )
        if per_row.min() == len(self._responses):
            self._note("Every cell is given, so none is left to predict from the others.")
        unused = {*names, *self._roles.columns, UNNAMED, *ids.key_columns(table, id_name)}
        columns = listing.responses if listing else table.all_names
        if extra := [name for name in columns if name not in unused]:
            self._note(f"Not responses of the model, so not used: {listed(extra)}.")
        return matched.left, given
