"""The folds of a cross-validation: over rows, cells, blocks of space or responses."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from binrrr_cli.analysis.holdout import Holdout, Observed
from binrrr_cli.core import sphere
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Flags, Floats, Ints
from binrrr_cli.data import copies
from binrrr_cli.data.dataset import Dataset
from binrrr_cli.stats import splits
from binrrr_cli.tables.spelling import counted
from binrrr_cli.tables.table import Table

NEVER = -1  # the fold of what is only trained on
_TRAINING = ("", "train", "training")
_SPACE = "blocks of space"
_PATCHES = 4  # in a block of space, as the units of the standard errors


@dataclass(frozen=True)
class Folds:
    held_out: str  # rows, groups, cells, blocks of space or responses
    unit: str  # what the standard errors take as independent
    names: tuple[str, ...]
    cells: Observed  # all those that some fold holds out
    of_cell: Ints
    unit_of_cell: Ints
    of_row: Ints | None = None  # where whole rows are held out
    notes: tuple[str, ...] = ()

    @classmethod
    def make(cls, data: Dataset, kind: str, folds: int | Table, seed: int) -> Folds:
        """`folds` is their number, or a column with each row's."""
        if isinstance(folds, Table):
            if kind != "rows":
                raise InputError(f"a folds file assigns rows; to hold out {kind}, give --folds N")
            return _given(data, folds)
        if folds < 2:
            raise InputError(f"cross-validation takes at least two folds, not {folds}")
        return KINDS[kind](data, folds, np.random.default_rng(seed))

    @property
    def is_spatial(self) -> bool:
        return self.held_out == _SPACE

    def holdout(self, data: Dataset, fold: int) -> Holdout:
        if self.of_row is None:
            return Holdout.of(data).hiding(self.cells.take(self.of_cell == fold))
        held = self.of_row == fold
        return Holdout.of(data, held, unused=_beside(data, held))


def _random_rows(data: Dataset, count: int, rng: np.random.Generator) -> Folds:
    of_row = _random(len(data.inputs), count, rng, data.groups, _unit(data))
    return _over_rows(data, of_row, _numbered(count))


def _random_cells(data: Dataset, count: int, rng: np.random.Generator) -> Folds:
    """A cell is hidden in all the copies of its row, each of which would give it away."""
    # Plots may well share the covariates of a site that the user named. Copies share Y too.
    is_named = any(each.column for each in data.inputs.groupings)
    cells, twins = Observed.of(data.Y), copies.exact(data) if is_named else copies.find(data.inputs)
    alike = None if twins is None else twins[cells.rows] * len(data.responses) + cells.responses
    order = np.argsort(cells.responses, kind="stable")
    of_cell = np.empty(len(order), np.int32)
    alike = None if alike is None else alike[order]
    of_cell[order] = _random(len(order), count, rng, alike, "observed cells")
    return Folds("cells", _unit(data), _numbered(count), cells, of_cell, _units(data)[cells.rows])


def _random_responses(data: Dataset, count: int, rng: np.random.Generator) -> Folds:
    cells = Observed.of(data.Y)
    observed, place = np.unique(cells.responses, return_inverse=True)
    of_cell = _random(len(observed), count, rng, None, "observed responses")[place]
    return Folds("responses", "responses", _numbered(count), cells, of_cell, cells.responses)


def _blocks_of_space(data: Dataset, count: int, rng: np.random.Generator) -> Folds:
    """A group, or the rows at one place, stay together: in the block where their centre lies."""
    if (points := data.inputs.coordinates) is None:
        raise InputError("--holdout space needs the rows' places; give --coordinates X,Y")
    points = sphere.cartesian(points).round(6) if data.inputs.degrees else points
    placed = np.isfinite(points.sum(axis=1))
    site_of = _sites(_units(data), points, placed)
    sizes = np.bincount(site_of, placed)
    sums = np.column_stack(
        [np.bincount(site_of, axis) for axis in np.nan_to_num(points).T * placed]
    )
    known = np.flatnonzero(sizes)
    _require(count, len(known), "places" if data.groups is None else "groups at separate places")
    centres, block_of = sums / np.maximum(sizes, 1)[:, None], np.full(len(sizes), NEVER)
    block_of[known] = splits.regions(centres[known], sizes[known], count)
    patch_of = _PATCHES * block_of
    for block in range(count):
        own = block_of == block
        patch_of[own] += splits.regions(centres[own], sizes[own], min(_PATCHES, own.sum()))
    folds = _over_rows(data, block_of[site_of], _numbered(count))
    lost = np.count_nonzero(block_of[site_of] == NEVER)
    return replace(
        folds,
        held_out=_SPACE,
        unit="quarters of the blocks",
        unit_of_cell=patch_of[site_of[folds.cells.rows]],
        notes=(f"Never held out, for lack of a place: {counted(lost, 'row')}.",) if lost else (),
    )


def _sites(units: Ints, points: Floats, placed: Flags) -> Ints:
    """One code for the rows that share a unit or a place."""
    start = units.max() + 1
    places = start + np.unique(points[placed], axis=0, return_inverse=True)[1]
    size = start + len(units)
    links = coo_array((np.ones(len(places)), (units[placed], places)), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1][units])


def _given(data: Dataset, table: Table) -> Folds:
    labels = table.words(column := table.names[0])
    tested = np.array([level.lower() not in _TRAINING for level in labels.levels])
    of_row = np.where(tested, tested.cumsum() - 1, NEVER)[labels.codes]
    if not tested.any() or len(labels.levels) < 2:
        raise InputError(
            f"{table.source} has {'only one' if tested.any() else 'no'} fold to hold out; give it "
            "two or more, or `train` and `test`"
        )
    _, first, unit_of = np.unique(_units(data), return_index=True, return_inverse=True)
    split = of_row != of_row[first][unit_of]
    if split.any() and data.inputs.groupings[0].column:
        raise InputError(
            f"{table.place(column, split.argmax())}: the row's group is also in another fold; "
            "keep each group in one fold, or leave out --group"
        )
    folds = _over_rows(data, of_row, tuple(np.array(labels.levels, object)[tested]))
    note = "No fold is trained on the copies, or the groups, of the rows that it holds out."
    return replace(folds, notes=(note,)) if split.any() else folds


def _over_rows(data: Dataset, of_row: Ints, names: tuple[str, ...]) -> Folds:
    cells, of_row = Observed.of(data.Y), of_row.astype(np.int32)
    for fold in np.unique(of_row[cells.rows]):
        if fold != NEVER and _beside(data, of_row == fold)[cells.rows].all():
            raise InputError(f"fold {names[fold]} leaves no observed response to train on")
    cells, unit = cells.take(of_row[cells.rows] != NEVER), _unit(data)
    if not len(cells.rows):
        raise InputError("no row that is held out has an observed response")
    return Folds(unit, unit, names, cells, of_row[cells.rows], _units(data)[cells.rows], of_row)


def _beside(data: Dataset, rows: Flags) -> Flags:
    """Those rows, and all that share a group with one."""
    return rows if (groups := data.groups) is None else np.isin(groups, groups[rows])


def _random(size: int, count: int, rng: np.random.Generator, groups: Ints | None, of: str) -> Ints:
    _require(count, size if groups is None else len(np.unique(groups)), of)
    return splits.folds(size, count, rng, groups)


def _require(count: int, available: int, what: str) -> None:
    if count > available:
        remedy = f"give --folds {available}" if available > 1 else "it takes at least two"
        raise InputError(f"{count} folds need {count} {what}, and there are {available}; {remedy}")


def _units(data: Dataset) -> Ints:
    return np.arange(len(data.inputs), dtype=np.int32) if data.groups is None else data.groups


def _unit(data: Dataset) -> str:
    return "groups" if data.inputs.groupings else "rows"


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(str(fold + 1) for fold in range(count))


KINDS = {
    "rows": _random_rows,
    "cells": _random_cells,
    "space": _blocks_of_space,
    "responses": _random_responses,
}
