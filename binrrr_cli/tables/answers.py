"""The responses as labels and grades, from a wide table or from a list of cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.sparse import csr_array

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.limits import require_memory
from binrrr_cli.core.types import AnyFloats, AnyLabels, Floats, Ints, Labels
from binrrr_cli.tables.coding import Coding
from binrrr_cli.tables.listing import Listing
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.spelling import counted
from binrrr_cli.tables.table import Table

SMALL_MATRIX = 2**21  # cells. Of a small or a well-filled matrix, a list is the slower form
_MEMORY_PER_CELL = 48


@dataclass(frozen=True)
class Answers:
    names: tuple[str, ...]
    coding: Coding
    labels: AnyLabels
    grades: AnyFloats | None
    notes: tuple[str, ...] = ()

    @classmethod
    def of_table(cls, table: Table, names: Sequence[str], reading: Reading) -> Answers:
        if table.sparse and (sparse := table.sparse.select(names)) and sparse.names == tuple(names):
            return cls.of_listing(Listing.of(table, sparse), reading)
        table = table.densified(names)
        coding, labels = Coding.learn(table, names, reading)
        sizes = coding.sizes(table, names, labels)
        if sizes is None or not (sizes > np.fmin.reduce(sizes)).any():
            return cls(tuple(names), coding, labels, None)
        return cls(tuple(names), coding, labels, _grades(sizes, labels))

    @classmethod
    def of_listing(cls, listing: Listing, reading: Reading, add_repeats: bool = False) -> Answers:
        values, (name,) = listing.values, listing.values.names
        unlisted_is_no = means_no(listing, reading)
        try:
            own = replace(reading, blank=None) if listing.is_matrix else reading
            coding, labels = Coding.learn(values, [name], own, with_more_noes=unlisted_is_no)
        except InputError as error:
            if listing.is_matrix or listing.only_presences or reading.responses:
                raise
            hint = f"If '{name}' is not the column of values, name that with --responses"
            raise InputError(f"{error}.\n{hint}") from None
        if listing.is_matrix and reading.blank is None:
            refuse_two_meanings(values, labels[:, 0])
        are_counts = (values.numbers(name)[labels[:, 0] != 0] >= 0).all()
        adds = add_repeats and not reading.states_coding and bool(are_counts)
        sizes = replace(coding, counts=coding.counts or adds).sizes(values, [name], labels)
        Y, grades, notes = spread(listing, labels[:, 0], sizes, unlisted_is_no, adds)
        coding = replace(coding, classes=coding.classes * len(listing.responses))
        return cls(listing.responses, coding, Y, grades, notes)


def means_no(listing: Listing, reading: Reading) -> bool:
    """Whether a cell that is not listed is a no."""
    if reading.blank is not None:
        return reading.blank == "absent"
    if listing.is_matrix:
        return -1 not in listing.values.numbers(listing.values.names[0])
    return listing.only_presences


def spread(
    listing: Listing, labels: Labels, sizes: Floats | None, unlisted_is_no: bool, adds: bool = False
) -> tuple[AnyLabels, AnyFloats | None, tuple[str, ...]]:
    """The cells' labels and sizes as matrices, and what there is to say of that."""
    shape, notes = (listing.size, len(listing.responses)), []
    cells = np.flatnonzero(labels)
    sizes = None if sizes is None else _grades(sizes, labels[:, None])[cells, 0]
    if not listing.is_matrix:
        first, pair = _pairs(listing, cells, None if adds else labels)
        if repeats := len(cells) - len(first):
            notes += [
                f"{counted(repeats, 'repeated pair')} {'added up' if adds else 'counted once'}."
            ]
        if sizes is not None:
            sizes = np.bincount(pair, sizes) / (1 if adds else np.bincount(pair))
        is_yes = np.bincount(pair, labels[cells] > 0) > 0
        cells, labels = cells[first], np.where(is_yes, 1, -1).astype(np.int8)
    else:
        labels = labels[cells]
    if sizes is not None and len(np.unique(sizes[labels > 0])) < 2:
        sizes = None
    places = listing.rows[cells], listing.columns[cells]

    if not unlisted_is_no and shape[0] * shape[1] > max(SMALL_MATRIX, 4 * len(cells)):
        grades = None if sizes is None else csr_array((sizes, places), shape)
        return csr_array((labels, places), shape), grades, tuple(notes)
    what = f"{listing.values.source}, as a full table of {shape[0]:,} × {shape[1]:,} cells,"
    require_memory(_MEMORY_PER_CELL * shape[0] * shape[1], what)
    Y, grades = np.full(shape, -unlisted_is_no, np.int8), None if sizes is None else np.zeros(shape)
    Y[listing.rows, listing.columns] = 0
    Y[places] = labels
    if grades is not None:
        grades[places] = sizes
    if unlisted_is_no and not listing.is_matrix:
        notes.append("A pair that is not listed is a no.")
    return Y, grades, tuple(notes)


def _grades(sizes: Floats, labels: Labels) -> Floats:
    """A yes of no stated size counts as the least."""
    least = np.nan_to_num(np.fmin.reduce(sizes, initial=np.nan), nan=1)
    return np.where(labels > 0, np.fmax(sizes, least), 0)


def _pairs(listing: Listing, cells: Ints, labels: Labels | None) -> tuple[Ints, Ints]:
    """The first of these cells for each pair, and each cell's pair. The labels must agree."""
    places = listing.rows[cells].astype(np.int64) * len(listing.responses) + listing.columns[cells]
    _, first, pair = np.unique(places, return_index=True, return_inverse=True)
    if labels is not None and (clash := labels[cells] != labels[cells[first[pair]]]).any():
        one, other = cells[first[pair[clash.argmax()]]], cells[clash.argmax()]
        rows = listing.values.rows
        raise InputError(
            f"{listing.values.source}, rows {rows[one]} and {rows[other]}: the pair "
            f"{listing.pair(one)} is repeated, with a yes and a no; keep one of them"
        )
    return first, pair


def refuse_two_meanings(values: Table, labels: Labels) -> None:
    if (values.numbers(values.names[0])[labels < 0] != -1).any():
        raise InputError(
            f"{values.source} is sparse and stores both yes and no, so a cell that is left out may "
            "be a gap or a no. Give --blank missing if it was not observed, or --blank absent"
        )
