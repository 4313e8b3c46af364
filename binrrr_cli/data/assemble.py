"""From a user's tables to a Dataset."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import AnyLabels
from binrrr_cli.data.copies import with_copies
from binrrr_cli.data.dataset import Dataset
from binrrr_cli.data.inputs import Grouping, Inputs
from binrrr_cli.data.kin import Kin, Traits
from binrrr_cli.data.training import training_inputs
from binrrr_cli.tables import ids, keys, transposed
from binrrr_cli.tables.answers import Answers, means_no
from binrrr_cli.tables.columns import Columns, refuse_long, require_named
from binrrr_cli.tables.join import Joined
from binrrr_cli.tables.listing import Listing, read_listing
from binrrr_cli.tables.read import TableFile
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.spelling import counted, listed
from binrrr_cli.tables.table import Table


def read_dataset(
    x_path: Path | None,
    y_path: Path,
    reading: Reading,
    *,
    completing: bool = False,
    more_ids: Sequence[str] = (),
) -> Dataset:
    """Two tables, joined, in the order of Y. Without `x_path`, one that may hold both.

    In `completing`, a row stays even if its SMILES does not parse. The rows of a list are then its
    own and those of `more_ids`, with or without covariates, and a repeated pair counts once.
    """
    if reading.long and reading.transpose:
        raise InputError("--long and --transpose both give the shape of Y; give one")
    x, y, listing = _tables(x_path, y_path, reading)
    require_named(reading, *([y] if x is None else [x, y]), dropped_already=reading.long)
    taxonomy = None
    if listing is None and transposed.has_responses_in_rows(y, x, reading):
        y, words = transposed.upright(y, x, reading)
        reading = replace(reading, id=tuple(x.matching(reading.id)) if x else ())
        taxonomy = Traits.of(y.names[-len(words) :], words) if words else None
    if x is None:
        rows = _alone(y, listing, reading)
    elif listing is None:
        x_id, y_id = keys.find_keys(x, y, reading)
        refuse_long(y, y_id, reading)
        rows = Joined.of(x, y, (x_id, y_id))
    else:
        x, both = keys.listed_keys(x, y, reading)
        all_of_x = means_no(listing, reading) and not completing
        rows, y_rows = Joined.of_list(
            x, y, both, all_of_x=all_of_x, all_of_y=completing, more_ids=more_ids
        )
        listing = listing.take(y_rows)

    columns = Columns.assign(rows, reading, from_files=True, wide=listing is None)
    if listing is None:
        answers = Answers.of_table(rows.y, columns.responses, reading)
    else:
        answers = Answers.of_listing(listing, reading, add_repeats=not completing)
    kin = Kin.read(reading, answers.names)
    kin = kin.with_traits(taxonomy) if taxonomy else kin
    data = assemble(rows, columns, answers, reading, kin, keep_unreadable=completing)
    return replace(data, response_name=listing.response_name if listing else None)


def assemble(
    rows: Joined,
    columns: Columns,
    answers: Answers,
    reading: Reading,
    kin: Kin,
    groups: Grouping | None = None,
    *,
    keep_unreadable: bool = False,
) -> Dataset:
    """`groups` come before those of the reading options."""
    if rows.x is not rows.y and (shared := sorted({*columns.covariates} & {*answers.names})):
        raise InputError(
            f"{rows.x.source} has the responses {listed(shared)}, and a response must not be its "
            "own covariate; delete them from it, or leave them out with --drop"
        )
    inputs = training_inputs(rows, columns.covariates, answers.coding.na, reading)
    inputs = replace(inputs, groupings=(*filter(None, [groups]), *inputs.groupings))
    data = Dataset(
        inputs,
        answers.labels,
        answers.names,
        answers.coding,
        rows.id_name,
        rows.ids,
        (),
        answers.grades,
        kin,
    )
    left_out = []
    if inputs.unreadable is not None and inputs.unreadable.any() and not keep_unreadable:
        data = data.take(np.flatnonzero(~inputs.unreadable))
        left_out = [f"Left out {counted(inputs.unreadable.sum(), 'row')} without a fingerprint."]
    notes = (
        f"Read {rows.how}" + (f"; {inputs.describe()}." if inputs.has_covariates else "."),
        f"{counted(len(answers.names), 'response')}: {answers.coding.describe(data.Y)}.",
        *_describe_rows(data.inputs),
        *rows.notes,
        *columns.notes,
        *answers.notes,
        *inputs.table.notes,
        *left_out,
        *(each.describe() for each in inputs.calendars),
        *_one_sided(answers.names, data.Y),
        *kin.describe(answers.names),
    )
    return with_copies(replace(data, notes=notes))


def _tables(
    x_path: Path | None, y_path: Path, reading: Reading
) -> tuple[Table | None, Table, Listing | None]:
    """Columns that both have stay text, since they may be the ids."""
    x_file = TableFile.open(x_path, reading) if x_path else None
    if reading.long:
        y, listing = read_listing(y_path, reading, x_file.header if x_file else None)
        return x_file.load(y.names) if x_file else None, y, listing
    y_file = TableFile.open(y_path, reading.for_responses(), letter="y")
    shared = keys.shared_names(x_file.header, y_file.header) if x_file else []
    return x_file.load(shared) if x_file else None, y_file.load(shared), None


def _alone(table: Table, listing: Listing | None, reading: Reading) -> Joined:
    if listing is not None:
        return Joined.alone(table, keys.listed_id(table, reading), may_repeat=False)
    id_name = keys.own_id(table, reading)
    refuse_long(table, id_name, reading)
    if reading.smiles and id_name is None:
        named = (name for name in table.names if ids.is_id_header(name))
        id_name = next((name for name in named if ids.is_distinct(table, name)), None)
        id_name = id_name or table.find(reading.smiles)
    is_smiles = bool(reading.smiles) and id_name == table.find(reading.smiles or "")
    is_nearly_distinct = bool(id_name and ids.is_distinct_text(ids.row_ids(table, id_name)))
    is_group = id_name in table.matching(reading.group)
    has_covariates = bool(reading.responses or reading.smiles)
    return Joined.alone(
        table, id_name, may_repeat=is_smiles or is_group or (has_covariates and is_nearly_distinct)
    )


def _describe_rows(inputs: Inputs) -> list[str]:
    notes = []
    if fingerprint := inputs.fingerprint:
        notes.append(
            f"'{fingerprint.column}' gives Morgan fingerprints of {fingerprint.bits:,} bits."
        )
    for each in inputs.groupings:
        name = f" in '{each.column}'" if each.column else ""
        notes.append(f"{counted(each.codes.max() + 1, 'group')} of rows{name}.")
    if inputs.coordinates is not None and (unplaced := np.isnan(inputs.coordinates[:, 0]).sum()):
        notes.append(f"No coordinates for {counted(unplaced, 'row')}.")
    return notes


def _one_sided(responses: Sequence[str], Y: AnyLabels) -> list[str]:
    yes, no = (np.asarray(cells.sum(axis=0)) > 0 for cells in (Y > 0, Y < 0))
    kinds = {"Always yes": yes & ~no, "Never yes": no & ~yes, "Never observed": ~yes & ~no}
    return [
        f"{kind}: {listed([responses[j] for j in np.flatnonzero(which).tolist()])}."
        for kind, which in kinds.items()
        if which.any()
    ]
