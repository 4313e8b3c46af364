"""Cross-validation of methods on a user's data. Everything is learned inside the training fold."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from binrrr_cli.core import methods
from binrrr_cli.core.errors import FitError, InputError
from binrrr_cli.core.scoring import Cells
from binrrr_cli.core.types import AnyLabels, Fit, Floats, Ints, Problem
from binrrr_cli.data.dataset import Dataset
from binrrr_cli.data.encoding import Encoding, keeps_rows
from binrrr_cli.data.limits import require_memory
from binrrr_cli.experiment.folds import random_folds, read_folds
from binrrr_cli.experiment.runner import run_tasks

BASELINE = "prevalence"
_MEMORY_PER_CELL, _MEMORY_PER_WORKER, _MEMORY_FOR_WORKERS = 80, 2e8, 2e9
_CELLS_WORTH_WORKERS = 30_000

Settings = dict[str, dict[str, Any]]  # for each method, the values that the user set


@dataclass(frozen=True)
class Evaluation:
    """Each method's held-out probability for every observed cell, in order of response."""

    cells: Cells
    probabilities: dict[str, Floats]
    seconds: dict[str, float]  # per fit
    responses: tuple[str, ...]
    held_out: str  # rows, groups or cells
    unit: str  # rows or groups


def choose_methods(names: Sequence[str], values: Mapping[str, Any], covariates: bool) -> Settings:
    """The named methods and the baselines, each with those of the settings that it has."""
    names = [*(names or ["auto"]), *(["ridge"] if covariates else []), BASELINE]
    found = [methods.find(name) for name in names]
    chosen = {
        method.name: {key: value for key, value in values.items() if key in method.setting_names}
        for method in found
    }
    # The first method takes what no method knows, and refuses it with the names that it does.
    unknown = [key for key in values if not any(key in own for own in chosen.values())]
    chosen[found[0].name] |= {key: values[key] for key in unknown}
    for method in found:
        method.configure(chosen[method.name])
    return chosen


def cross_validate(
    data: Dataset,
    chosen: Settings,
    *,
    folds: int | Path = 5,
    by_cells: bool = False,
    seed: int = 0,
    jobs: int | None = None,
) -> Evaluation:
    responses, rows = (index.astype(np.int32) for index in data.Y.T.nonzero())
    size = len(rows) + len(data.covariates) * len(data.covariates.columns)
    require_memory(size * _MEMORY_PER_CELL, f"evaluating {size:,} cells")
    unit = "rows" if data.groups is None else "groups"
    if by_cells:
        if isinstance(folds, Path):
            raise InputError("a folds file assigns rows; to hold out cells, give --folds N")
        fold_of = random_folds(len(rows), folds, seed, None, "observed cells")
    elif isinstance(folds, Path):
        fold_of = read_folds(folds, data)
    else:
        fold_of = random_folds(len(data.covariates), folds, seed, data.groups, unit)
    fold_of = fold_of.astype(np.min_scalar_type(fold_of.max() + 1))
    units = rows if data.groups is None else data.groups[rows]
    cells = Cells(data.Y[rows, responses], responses, units, fold_of if by_cells else fold_of[rows])
    tasks = np.unique(cells.folds)
    if len(tasks) < 2:
        raise InputError("only one fold has observed responses; cross-validation takes two")

    probabilities = {name: np.empty(len(rows)) for name in chosen}
    seconds = dict.fromkeys(chosen, 0.0)
    for name in chosen:
        methods.find(name).prepare()
    work = partial(_run_fold, data, chosen, seed, rows, cells, None if by_cells else fold_of)
    jobs = jobs or _default_jobs(size, chosen)
    for fold, results in run_tasks(work, tasks, total=len(tasks), jobs=jobs, label="folds"):
        for name, (predicted, elapsed) in results.items():
            probabilities[name][cells.folds == fold] = predicted
            seconds[name] += elapsed / len(tasks)
    held_out = "cells" if by_cells else unit
    return Evaluation(cells, probabilities, seconds, data.responses, held_out, unit)


def _default_jobs(size: int, chosen: Settings) -> int | None:
    """All the cores, unless workers would take longer to start than to help, or much memory."""
    if size < _CELLS_WORTH_WORKERS and set(chosen) <= {"auto", "linear", "ridge", BASELINE}:
        return 1
    affordable = _MEMORY_FOR_WORKERS // (_MEMORY_PER_WORKER + _MEMORY_PER_CELL * size)
    return None if affordable >= (os.cpu_count() or 1) else max(1, int(affordable))


def _run_fold(
    data: Dataset,
    chosen: Settings,
    seed: int,
    rows: Ints,
    cells: Cells,
    fold_of_row: Ints | None,
    fold: int,
) -> tuple[int, dict[str, tuple[Floats, float]]]:
    """Each method's probabilities for the fold's cells, and the seconds that its fit took."""
    held = cells.folds == fold
    held_rows, held_responses = rows[held], cells.responses[held]
    if fold_of_row is None:
        given = _without(data.Y, held_rows, held_responses, cells.labels[held])
        training, new = replace(data, Y=given), None
    else:
        training = data.take(np.flatnonzero(fold_of_row != fold))
        new_rows = np.flatnonzero(fold_of_row == fold)
        new, held_rows = data.covariates.take(new_rows), np.searchsorted(new_rows, held_rows)

    results = {}
    for _, (first, *others) in groupby(chosen, keeps_rows):  # these can share an encoding
        encoding, X = Encoding.learn(training.covariates, first)
        problem = Problem(X, training.Y, training.groups)
        for name in first, *others:
            fit, seconds = _timed_fit(name, chosen[name], problem, seed)
            if new is None:
                predicted = fit.cell_probabilities(X, training.Y, held_rows, held_responses)
            else:
                predicted = fit.probabilities(encoding.apply(new))[held_rows, held_responses]
            results[name] = predicted, seconds
    return fold, results


def _timed_fit(
    name: str, values: Mapping[str, Any], problem: Problem, seed: int
) -> tuple[Fit, float]:
    method = methods.find(name)
    settings, start = method.configure(values), time.perf_counter()
    try:
        fit = method.fit(problem, settings, np.random.default_rng(seed))
    except FitError as error:
        raise FitError(f"{name}, on a training fold: {error}") from None
    return fit, time.perf_counter() - start


def _without(Y: AnyLabels, rows: Ints, responses: Ints, labels: np.ndarray) -> AnyLabels:
    """Y, dense or sparse, with those cells not observed."""
    return Y - csr_array((labels, (rows, responses)), shape=Y.shape)
