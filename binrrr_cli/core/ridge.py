"""A baseline: one ridge logistic regression per response, each with its own tuned penalty.

Nothing is shared between the responses but the arithmetic. They are all solved at once by
conjugate gradients on X's principal axes, where the Hessian is nearly diagonal.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from binrrr_cli.core import progress, splits
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.links import logistic, logit
from binrrr_cli.core.metrics import log_losses
from binrrr_cli.core.prevalence import rates
from binrrr_cli.core.scaling import Scaling
from binrrr_cli.core.types import Floats, Labels, PointFit, Problem

_PENALTIES = 1000 / 3.0 ** np.arange(18)  # times the number of covariates
_WEAKEST = 0.01
_FOLDS, _ROWS_FOR_ONE_FOLD = 5, 20_000
_PATIENCE = 2  # penalties past a response's best, before its path ends
_MOST_STEPS = 300
_TUNING_TOLERANCE, _FINAL_TOLERANCE = 1e-4, 1e-9  # about twice the log-likelihood left to gain
_LARGEST_MOVE = 3.0  # of any score in one step


@dataclass(frozen=True)
class Settings:
    penalty: float | None = None  # on half the squared standardised slopes; tuned if None

    def __post_init__(self) -> None:
        if self.penalty is not None and not 0 < self.penalty < np.inf:
            raise InputError(f"ridge: penalty must be a number above 0, not {self.penalty}")


def fit(problem: Problem, settings: Settings, rng: np.random.Generator) -> PointFit:
    Y, scaling = problem.Y, Scaling.learn(problem.X)
    design, axes = _principal_design(scaling.apply(problem.X))
    if settings.penalty is None:
        penalties = _tuned(design, problem, rng)
    else:
        penalties = np.full(Y.shape[1], settings.penalty)
    solution = _solve(design, Y, penalties, _start(design, Y), _FINAL_TOLERANCE)
    intercepts, slopes = scaling.undo(solution[0], axes @ solution[1:])
    return PointFit(intercepts, slopes, {"median_penalty": float(np.median(penalties))})


def _principal_design(X: Floats) -> tuple[Floats, Floats]:
    """A column of ones beside X on its principal axes, and those axes."""
    n, p = X.shape
    values, vectors = np.linalg.eigh(X.T @ X if p <= n else X @ X.T)
    kept = values > 1e-10 * values.max(initial=0)
    axes = vectors[:, kept] if p <= n else X.T @ (vectors[:, kept] / np.sqrt(values[kept]))
    return np.column_stack([np.ones(n), X @ axes]), axes


def _start(design: Floats, Y: Labels) -> Floats:
    return np.vstack([logit(rates(Y)), np.zeros((design.shape[1] - 1, Y.shape[1]))])


def _tuned(design: Floats, problem: Problem, rng: np.random.Generator) -> Floats:
    """Each response's penalty of least held-out log-loss, along a path from strong to weak."""
    Y, grid = problem.Y, _PENALTIES * max(problem.X.shape[1], 1)
    grid = grid[grid >= _WEAKEST]
    parts = list(_inner_folds(problem, rng))
    solutions = [_start(design, Y[~held]) for held in parts]
    losses = np.full((len(grid), Y.shape[1]), np.inf)
    for place, penalty in enumerate(grid):
        live = np.flatnonzero(place - losses.argmin(axis=0) <= _PATIENCE)
        if not len(live):
            break
        losses[place, live] = 0
        for held, solution in zip(parts, solutions, strict=True):
            labels, penalties = Y[:, live], np.full(len(live), penalty)
            solution[:, live] = _solve(
                design[~held], labels[~held], penalties, solution[:, live], _TUNING_TOLERANCE
            )
            predicted = logistic(design[held] @ solution[:, live])
            losses[place, live] += log_losses(predicted, labels[held]).sum(axis=0)
        progress.advance("tuning the penalties", place + 1, len(grid))
    return grid[losses.argmin(axis=0)]


def _inner_folds(problem: Problem, rng: np.random.Generator) -> Iterator[np.ndarray]:
    n = len(problem.X)
    fold_of = splits.folds(n, _FOLDS, rng, problem.groups)
    for fold in range(1 if n >= _ROWS_FOR_ONE_FOLD else _FOLDS):
        if 0 < np.count_nonzero(held := fold_of == fold) < n:
            yield held


def _solve(design: Floats, Y: Labels, penalties: Floats, start: Floats, tolerance: float) -> Floats:
    """The coefficients of least penalised loss, a column for each response.

    The intercept's prior is half a case of each class, which keeps it finite for one class alone.
    """
    solution, live = start.copy(), np.arange(Y.shape[1])
    observed, yes = (Y != 0).astype(float), (Y > 0).astype(float)
    ridge = np.outer(np.arange(design.shape[1]) > 0, penalties)
    squares, scores = design**2, design @ start
    direction, last, last_size = np.zeros_like(start), np.zeros_like(start), np.ones(len(live))
    for _ in range(_MOST_STEPS):
        current, fitted = solution[:, live], logistic(scores) * observed
        weights, base_rate = fitted * (1 - fitted), logistic(current[0])
        descent = design.T @ (yes - fitted) - ridge * current
        descent[0] += 0.5 - base_rate
        ridge[0] = base_rate * (1 - base_rate)
        scaled = descent / (squares.T @ weights + ridge)
        size = np.vecdot(descent, scaled, axis=0)
        # Polak and Ribière's rule, which starts afresh when the directions lose their conjugacy.
        turn = np.maximum(size - np.vecdot(last, scaled, axis=0), 0) / last_size
        direction, last, last_size = scaled + turn * direction, descent, size + 1e-300

        move = design @ direction
        curvature = (weights * move**2).sum(axis=0) + (ridge * direction**2).sum(axis=0)
        length = np.vecdot(descent, direction, axis=0) / (curvature + 1e-300)
        length /= np.maximum(np.abs(length * move).max(axis=0) / _LARGEST_MOVE, 1)
        solution[:, live] += length * direction
        scores += length * move
        ridge[0] = 0

        going = size > tolerance
        if not going.any():
            break
        if going.mean() < 0.7:
            state = (live, last_size, observed, yes, ridge, scores, direction, last)
            live, last_size, observed, yes, ridge, scores, direction, last = (
                part[..., going] for part in state
            )
    return solution
