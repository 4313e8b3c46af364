"""Fitting the parts without some rows, to see what they make of those rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from binrrr_cli.core import progress
from binrrr_cli.core.arrays import by_row_blocks
from binrrr_cli.core.links import logistic, logit
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import observed_cells, rates
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.auto.blend.weights import HeldOut
from binrrr_cli.methods.auto.part import Part, Setting, learn_parts
from binrrr_cli.stats.scoring import Estimate
from binrrr_cli.stats.splits import folds

_LEAST_ROWS = 8  # below this, nothing is held out
_FOLDS, _FOLDS_IF_FEW, _FEW_ROWS = 3, 4, 50  # few rows cannot spare a third
MANY_ROWS, _FOLDS_IF_MANY = 1000, 5  # a third less would misjudge the parts that keep learning
_ENOUGH_UNITS = 200  # rows or groups held out, after which no further fold is tried
_ENOUGH_ROWS, _ENOUGH_CELLS = 2000, 50_000  # held out: a fold need be no larger than both
_MOST_FOLDS, _MOST_CELLS = 10, 2**21  # a tenth of the rows; and cells that bound the memory
_DECISIVE_CELLS, _DECISIVE_UNITS, _DECISIVE_ERRORS = 1000, 60, 3.0  # then no further fold is tried
_BLOCK_WIDTH = 1024  # numbers that a part works with for each row, roughly


@dataclass(frozen=True)
class Trials:
    held: HeldOut
    rows: Ints  # of its cells, and
    columns: Ints
    parts: Mapping[str, Part]  # of the last fold


def run(problem: Problem, kinds: Sequence[type[Part]], rng: np.random.Generator) -> Trials | None:
    """None where no row can be held out."""
    units = np.arange(len(problem.rows)) if problem.groups is None else problem.groups
    pieces, tried = list[tuple[Floats, ...]](), None
    for held in _folds(problem, rng):
        progress.advance("checking on held-out rows", len(pieces), _FOLDS)
        training, test = problem.take(np.flatnonzero(~held)), problem.take(np.flatnonzero(held))
        at, columns, labels = (each[:_MOST_CELLS] for each in observed_cells(test.Y))
        if not training.varies and training.rows.spatial is None:
            continue
        rows, base = np.flatnonzero(held)[at], logit(rates(training.Y))[columns]
        parts = learn_parts(kinds, training, Setting(rng, test))
        found = [cell_logits(parts[kind.name], test.rows.as_new(), at, columns) for kind in kinds]
        pieces.append((rows, columns, labels, base, np.array(found, np.float32)))
        rows, columns, labels, base, logits = (
            np.hstack(each) for each in zip(*pieces, strict=True)
        )
        held_out = HeldOut(labels.astype(np.float32), units[rows], base, logits)
        tried = Trials(held_out, rows, columns, parts)
        if _is_decisive(held_out):
            break
    return tried


def _is_decisive(held: HeldOut) -> bool:
    """Whether some part beats prevalence beyond doubt, on cells enough to weigh the parts."""
    if len(held.labels) < _DECISIVE_CELLS or len(np.unique(held.units)) < _DECISIVE_UNITS:
        return False
    gains = np.log(logistic(held.labels * held.logits) / logistic(held.labels * held.base))
    best = Estimate.mean(gains[gains.sum(axis=1).argmax()], held.units)
    return best.value > _DECISIVE_ERRORS * best.se


def cell_logits(part: Part, rows: Rows, at: Ints, columns: Ints) -> Floats:
    """At the listed cells, in bounded memory."""

    def in_block(block: slice, cells: Ints) -> Floats:
        own = rows.take(block).in_precision(np.float32)
        return part.cell_logits(own, at[cells] - block.start, columns[cells])

    return by_row_blocks(at, len(rows), _BLOCK_WIDTH, in_block)


def _folds(problem: Problem, rng: np.random.Generator) -> Iterator[np.ndarray]:
    n, groups = len(problem.rows), problem.groups
    if groups is not None:  # numbered as they now appear, whatever their given order
        _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
        groups = first.argsort().argsort()[group_of]
    units = n if groups is None else int(groups.max()) + 1
    cells = int((problem.Y != 0).sum())
    count = _FOLDS_IF_FEW if n < _FEW_ROWS else _FOLDS
    if n >= MANY_ROWS:
        count = max(_FOLDS_IF_MANY, min(n // _ENOUGH_ROWS, cells // _ENOUGH_CELLS, _MOST_FOLDS))
    count = min(count, units)
    if n < _LEAST_ROWS or count < 2 or not cells:
        return
    tried = count if n < MANY_ROWS else min(-(-_ENOUGH_UNITS * count // units), _FOLDS)
    fold_of = folds(n, count, rng, groups)
    # The largest groups lie in the first folds, and one of them would outweigh all other evidence.
    yield from (fold_of == count - 1 - fold for fold in range(tried))
