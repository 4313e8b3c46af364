"""A baseline: one ridge logistic regression per response, each with its own tuned penalty.

Nothing is shared between the responses but the arithmetic. Here labels and coefficients have a row
for each response.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from binrrr_cli.core import progress
from binrrr_cli.core.arrays import blocks, coarse, principal_axes
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.fit import PointFit
from binrrr_cli.core.links import logistic, logit
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import as_table, rates
from binrrr_cli.core.types import AnyFloats, AnyLabels, Floats, Ints, Labels
from binrrr_cli.stats import splits
from binrrr_cli.stats.logistic import Shared, maximise
from binrrr_cli.stats.metrics import log_losses
from binrrr_cli.stats.scaling import Scaling

_PENALTIES = 1000 / 3.0 ** np.arange(18)  # times the covariates' total variance
_WEAKEST = 0.01
_FOLDS, _ROWS_FOR_ONE_FOLD, _SPARSE_ROWS_FOR_ONE_FOLD = 5, 20_000, 2000
_PATIENCE = 2  # penalties past a response's best, before its path ends
_NEGLIGIBLE = 0.01  # a gain in held-out log-likelihood
_TUNING_TOLERANCE, _FINAL_TOLERANCE = 1e-3, 1e-9  # for each row
_MOSTLY_EMPTY = 0.1  # with a smaller share of Y observed, each response takes only its own rows


@dataclass(frozen=True)
class Settings:
    penalty: float | None = None  # on half the squared scaled slopes; tuned if None

    def __post_init__(self) -> None:
        if self.penalty is not None and not 1e-9 <= self.penalty <= 1e12:
            raise InputError(f"ridge: penalty must be from 1e-9 to 1e12, not {self.penalty}")


def fit(problem: Problem, settings: Settings, rng: np.random.Generator) -> PointFit:
    (n, q), is_sparse = problem.Y.shape, problem.rows.is_sparse
    design = _Design.of_sparse(problem.X) if is_sparse else _Design.of_dense(problem.X)
    fold_of = splits.folds(n, _FOLDS, rng, problem.groups)
    solution, penalties = np.zeros((q, design.terms.shape[1])), np.full(q, settings.penalty or 0.0)
    solution[:, 0] = logit(rates(problem.Y))
    for own, rows, labels in _batches(problem.Y):
        terms = design.terms[rows]
        if settings.penalty is None:
            penalties[own], solution[own] = _tuned(
                terms.astype(np.float32), design.variance, labels, solution[own], fold_of[rows]
            )
        solution[own] = _Regressions(terms).solve(
            labels, penalties[own], solution[own], _FINAL_TOLERANCE
        )
        progress.advance("responses", min(own.stop, q), q)
    slopes = design.axes @ solution[:, 1:].T
    is_wide = problem.X.shape[1] >= len(problem.rows) - 1
    intercepts, slopes = design.scaling.undo(solution[:, 0], coarse(slopes) if is_wide else slopes)
    return PointFit(intercepts, slopes, {"median_penalty": float(np.median(penalties))})


@dataclass(frozen=True)
class _Design:
    terms: AnyFloats  # a column of ones, beside the scaled X times the axes
    scaling: Scaling
    axes: AnyFloats
    variance: float  # of the scaled covariates, summed

    @classmethod
    def of_dense(cls, X: Floats) -> _Design:
        """On X's principal axes the Hessian is nearly diagonal."""
        scaling = Scaling.learn(X)
        axes = principal_axes(X := scaling.apply(X), 1e-10)[1]
        return cls(np.column_stack([np.ones(len(X)), X @ axes]), scaling, axes, X.shape[1])

    @classmethod
    def of_sparse(cls, X: sparse.csr_array) -> _Design:
        """A column that is mostly 0 is divided by its root mean square where it is not: a rare
        bit stays 0 or 1, where standardising would inflate it. The others are standardised."""
        n, p = X.shape
        filled, squares = (np.bincount(X.indices, each, p) for each in (X.data != 0, X.data**2))
        centre, factor = np.zeros(p), np.sqrt(filled / np.where(squares > 0, squares, 1))
        is_full = filled > n / 2
        own = Scaling.learn(full := X[:, is_full].toarray().astype(float))
        centre[is_full], factor[is_full] = own.centre, own.factor
        order = np.r_[np.flatnonzero(is_full), np.flatnonzero(~is_full)]
        rest = X[:, ~is_full] @ sparse.diags_array(factor[~is_full])
        terms = sparse.hstack([sparse.csr_array(np.c_[np.ones(n), own.apply(full)]), rest], "csr")
        variance = is_full.sum() + filled[~is_full].sum() / n
        axes = sparse.eye_array(p, format="csc")[:, order]
        return cls(terms, Scaling(centre, factor), axes, variance)


def _batches(Y: AnyLabels) -> Iterator[tuple[slice, Any, Labels]]:
    """Some responses, the rows that they need, and their labels on those."""
    n, q = Y.shape
    if (Y != 0).sum() >= _MOSTLY_EMPTY * n * q:
        for own in blocks(q, n, 2**22):
            yield own, slice(None), np.ascontiguousarray(as_table(Y[:, own]).T)
        return
    columns = sparse.csc_array(Y)
    for response in np.flatnonzero(np.diff(columns.indptr)):
        cells = slice(*columns.indptr[response : response + 2])
        yield slice(response, response + 1), columns.indices[cells], columns.data[None, cells]


def _tuned(
    terms: AnyFloats, variance: float, labels: Labels, start: Floats, fold_of: Ints
) -> tuple[Floats, Floats]:
    """Each response's penalty of least held-out log-loss, and a fold's coefficients under it."""
    n, grid = len(fold_of), _PENALTIES * max(variance, 1)
    grid = grid[grid >= _WEAKEST]
    enough = _SPARSE_ROWS_FOR_ONE_FOLD if sparse.issparse(terms) else _ROWS_FOR_ONE_FOLD
    masks = (fold_of == fold for fold in range(1 if n >= enough else _FOLDS))
    folds = [
        (_Regressions(terms[~held]), labels[:, ~held], start.copy(), terms[held], labels[:, held])
        for held in masks
        if 0 < np.count_nonzero(held) < n
    ]
    best, least, nearby = np.zeros(len(labels), int), np.full(len(labels), np.inf), start.copy()
    for place, penalty in enumerate(grid if folds else ()):
        if not len(live := np.flatnonzero(place - best <= _PATIENCE)):
            break
        penalties, losses = np.full(len(live), penalty), np.zeros(len(live))
        for solver, training, path, held_terms, held_labels in folds:
            path[live] = solver.solve(training[live], penalties, path[live], _TUNING_TOLERANCE)
            losses += log_losses(logistic(held_terms @ path[live].T).T, held_labels[live]).sum(1)
        better = losses < least[live] - _NEGLIGIBLE
        improved = live[better]
        best[improved], least[improved], nearby[improved] = place, losses[better], path[improved]
    return grid[best], nearby


class _Regressions:
    """The intercept's prior is half a case of each class at the mean row, so one class alone
    leaves it finite."""

    def __init__(self, terms: AnyFloats) -> None:
        self._dtype, means = terms.dtype, np.tile(terms.mean(axis=0), (2, 1)).astype(terms.dtype)
        self._design = Shared(
            np.vstack([terms, means])
            if isinstance(terms, np.ndarray)
            else sparse.vstack([terms, sparse.csr_array(means)], "csr")
        )

    def solve(self, labels: Labels, penalties: Floats, start: Floats, tolerance: float) -> Floats:
        """The coefficients of least penalised loss, in the precision of the terms."""
        cases = np.empty((len(labels), labels.shape[1] + 2), self._dtype)
        cases[:, :-2], cases[:, -2:] = labels, (0.5, -0.5)
        precision = np.outer(penalties, np.arange(start.shape[1]) > 0).astype(self._dtype)
        start, tolerance = start.astype(self._dtype), tolerance * labels.shape[1]
        return maximise(self._design, cases, precision, start, tolerance).weights
