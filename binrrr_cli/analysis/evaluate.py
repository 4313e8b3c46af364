"""Cross-validation of methods on a user's data. Everything is learned inside the training fold."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from binrrr_cli.analysis.folds import KINDS, Folds
from binrrr_cli.analysis.holdout import Holdout
from binrrr_cli.core.errors import FitError, InputError
from binrrr_cli.core.limits import require_memory, using_cores
from binrrr_cli.core.threads import one_thread
from binrrr_cli.core.types import Floats
from binrrr_cli.data.dataset import Dataset
from binrrr_cli.data.inputs import Inputs
from binrrr_cli.data.kin import Kin
from binrrr_cli.methods import registry
from binrrr_cli.methods.plugins import Plugin, blamed
from binrrr_cli.methods.registry import Can
from binrrr_cli.parallel.runner import run_tasks
from binrrr_cli.stats.scoring import HeldOutCells

BASELINE = "prevalence"
_DEFAULT, _RIVAL = "auto", "ridge"
_PLUGIN_CONTROL = "linear"  # a user's method need not run without covariates
_MEMORY_PER_CELL, _MEMORY_PER_WORKER, _MEMORY_FOR_WORKERS = 80, 2e8, 2e9
_CELLS_WORTH_WORKERS = 30_000

Settings = dict[str, dict[str, Any]]  # for each method, the values that the user set


@dataclass(frozen=True)
class Evaluation:
    """Each method's probability for every cell of `folds.cells`."""

    data: Dataset
    folds: Folds
    probabilities: dict[str, Floats]
    controls: dict[str, Floats]  # the same from fits that were not told what is `withheld`
    withheld: str
    seconds: dict[str, float]  # per fit

    @cached_property
    def cells(self) -> HeldOutCells:
        folds, (_, responses, labels) = self.folds, self.folds.cells
        new = folds.held_out == "responses"
        return HeldOutCells(labels, responses, folds.unit_of_cell, folds.of_cell, new)


def holdout_for(asked: str | None, data: Dataset) -> str:
    """What to hold out: by default rows or, where nothing is known of them, cells."""
    if asked not in (None, *KINDS):
        raise InputError(f"holdout must be one of {', '.join(KINDS)}, not {asked!r}")
    if not _describes_rows(data) and asked == "rows":
        raise InputError("Y alone says nothing of a new row; add X, or hold out cells")
    return asked or ("rows" if _describes_rows(data) else "cells")


def choose_methods(
    names: Sequence[str], values: Mapping[str, Any], data: Dataset, holdout: str
) -> Settings:
    """The named methods and the baselines, each with those of the settings that it has."""
    rivals = [_RIVAL] if _covariate_cells(data) and holdout != "responses" else []
    found = [registry.find(name) for name in (*(names or [_DEFAULT]), *rivals, BASELINE)]
    chosen = {
        method.name: {key: value for key, value in values.items() if key in method.setting_names}
        for method in found
    }
    # The first method takes what no method knows, and refuses it with the names that it does.
    unknown = [key for key in values if not any(key in own for own in chosen.values())]
    chosen[found[0].name] |= {key: values[key] for key in unknown}
    for method in found:
        method.configure(chosen[method.name])
        if Can.PREDICT_NEW_ROWS not in method.can and holdout in ("rows", "space"):
            raise InputError(f"{method.name} predicts no new rows; give --holdout cells")
    return chosen


def cross_validate(
    data: Dataset,
    chosen: Settings,
    folds: Folds,
    *,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    plugins: Sequence[Plugin] = (),
) -> Evaluation:
    size = len(folds.of_cell) + _covariate_cells(data)
    require_memory(size * _MEMORY_PER_CELL, f"evaluating {size:,} cells")
    methods = [registry.find(name) for name in chosen]
    for method in methods:
        method.prepare()
    withheld = _withheld(data, folds)
    controlled = [each.name for each in methods if withheld and Can.USE_COVARIATES in each.can]
    tasks = np.unique(folds.of_cell).tolist()
    threads = max(1, jobs // len(tasks)) if jobs and jobs > 0 else None
    work = _Work(data, folds, chosen, controlled, seed, plugins, threads)
    # A method registered in a script or a notebook exists in this process alone.
    is_local = any(method.plugin for method in methods) and not plugins
    jobs = 1 if is_local else jobs or _default_jobs(size, chosen)

    probabilities = {name: np.empty(len(folds.of_cell)) for name in chosen}
    controls = {name: np.empty(len(folds.of_cell)) for name in controlled}
    seconds = dict.fromkeys(chosen, 0.0)
    for fold, results, blind in run_tasks(
        work, tasks, total=len(tasks), jobs=jobs, scheduler=scheduler, label="folds"
    ):
        held = folds.of_cell == fold
        for name, result in results.items():
            probabilities[name][held] = result.probabilities
            seconds[name] += result.seconds / len(tasks)
        for name, result in blind.items():
            controls[name][held] = result.probabilities
    return Evaluation(data, folds, probabilities, controls, withheld, seconds)


def _covariate_cells(data: Dataset) -> int:
    table, sparse = data.inputs.table, data.inputs.sparse
    return len(table) * len(table.columns) + (int(sparse.values.nnz) if sparse else 0)


def _describes_rows(data: Dataset) -> bool:
    return bool(_covariate_cells(data)) or data.inputs.coordinates is not None


def _withheld(data: Dataset, folds: Folds) -> str:
    """What the controls lack: that from which the held-out part is meant to be predicted."""
    if folds.held_out == "responses":
        known = {"traits": data.kin.traits is not None, "tree": data.kin.tree is not None}
    else:
        placed = data.inputs.coordinates is not None
        known = {"covariates": bool(_covariate_cells(data)), "coordinates": placed}
    return " and ".join(name for name, is_known in known.items() if is_known)


def _default_jobs(size: int, chosen: Settings) -> int | None:
    """All the cores, unless workers would take longer to start than to help, or much memory."""
    if size < _CELLS_WORTH_WORKERS and set(chosen) <= set(registry.names(Can.FIT_QUICKLY)):
        return 1
    affordable = _MEMORY_FOR_WORKERS // (_MEMORY_PER_WORKER + _MEMORY_PER_CELL * size)
    return None if affordable >= (os.cpu_count() or 1) else max(1, int(affordable))


class _Result(NamedTuple):
    probabilities: Floats
    seconds: float  # of the fit


@dataclass(frozen=True)
class _Work:
    """From a fold to the results of each method and of its control."""

    data: Dataset
    folds: Folds
    chosen: Settings
    controlled: list[str]
    seed: int
    plugins: Sequence[Plugin]
    threads: int | None  # for one fit, where the user limits the cores

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for plugin in self.plugins:
            plugin.load()

    def __call__(self, fold: int) -> tuple[int, dict[str, _Result], dict[str, _Result]]:
        with using_cores(self.threads), one_thread():
            return fold, *self._results(self.folds.holdout(self.data, fold))

    def _results(self, holdout: Holdout) -> tuple[dict[str, _Result], dict[str, _Result]]:
        results = {name: self._run(name, own, holdout) for name, own in self.chosen.items()}
        blind = replace(
            holdout, training=self._blinded(holdout.training), new=self._blinded(holdout.new)
        )
        controls = {
            name: self._run(_PLUGIN_CONTROL, {}, blind)
            if registry.find(name).plugin
            else self._run(name, self.chosen[name], blind)
            for name in self.controlled
        }
        return results, controls

    def _blinded(self, data: Dataset) -> Dataset:
        if self.folds.held_out == "responses":
            return replace(data, kin=Kin())
        inputs = data.inputs
        return replace(data, inputs=Inputs(inputs.table.select([]), groupings=inputs.groupings))

    def _run(self, name: str, values: Mapping[str, Any], holdout: Holdout) -> _Result:
        method, problem = registry.find(name), holdout.problem
        settings, start = method.configure(values), time.perf_counter()
        try:
            with blamed(name) if method.plugin else nullcontext():
                fit = method.run(problem, settings, np.random.default_rng(self.seed))
                seconds, probabilities = time.perf_counter() - start, holdout.probabilities(fit)
            if not ((probabilities >= 0) & (probabilities <= 1)).all():
                raise FitError("its probabilities do not all lie between 0 and 1")
        except FitError as error:
            raise FitError(f"{name}, on a training fold: {error}") from None
        return _Result(probabilities, seconds)
