"""The posterior mode of logistic regressions under normal priors, by Newton's method.

    log posterior = Σ_i |y_i|·log σ(sign(y_i)·s_i) - Σ_k precision_k·(w_k - centre_k)²/2

The scores s are offsets plus a linear function of the weights w, which a `Design` states. The sign
of a label y is its class, and its size the cases that it counts for: 0 where it is not observed.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
lazy from scipy.optimize import nnls

from binrrr_cli.core.links import logistic
from binrrr_cli.core.types import AnyFloats, Flags, Floats
from binrrr_cli.stats import conjugate

_MOST_STEPS, _MOST_HALVINGS, _MOST_CONJUGATE_STEPS = 100, 30, 30
_FORCING = 0.05  # the share of a Newton step's gain that conjugate gradients may leave
_ROUNDING = 1e-7  # of a log posterior from single-precision scores


class Design(Protocol):
    """A matrix Z of (weights, cells). Every argument has a row for each separate regression."""

    def scores(self, weights: Floats) -> Floats:
        """w·Z"""

    def totals(self, cells: Floats) -> Floats:
        """cells·Zᵀ"""

    def step(self, curvatures: Floats, precision: Floats, gradient: Floats, at: Floats) -> Floats:
        """Newton's step from the weights `at`, for the Hessian Z·diag(curvatures)·Zᵀ + prior's."""


class Mode(NamedTuple):
    weights: Floats  # (regressions, weights)
    log_posterior: Floats  # (regressions,)


def maximise(
    design: Design,
    labels: Floats,
    precision: Floats,
    start: Floats,
    tolerance: float,
    *,
    centre: Floats | float = 0.0,
    offsets: Floats | float = 0.0,
) -> Mode:
    """Each row of `labels` is one regression; `precision` and `start` have a row for each too.

    One ends with the step that gains under half the `tolerance` in log posterior.
    """

    def assess(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
        right = logistic(signs * scores)
        fit = (counts * np.log(right)).sum(axis=1, dtype=float)
        return right, fit - np.vecdot(precision, (weights - centre) ** 2) / 2

    mode, live = Mode(start.copy(), np.zeros(len(start))), np.arange(len(start))
    signs, counts = np.sign(labels), np.abs(labels)
    weights, scores = start, offsets + design.scores(start)
    right, value = assess(scores, weights)
    for _ in range(_MOST_STEPS):
        pulls = counts * (1 - right)
        gradient = design.totals(signs * pulls) - precision * (weights - centre)
        step = design.step(pulls * right, precision, gradient, weights)
        going, floor = np.vecdot(step, gradient) > tolerance, value * (1 + _ROUNDING)
        move = design.scores(step)
        weights, scores = weights + step, scores + move
        for _ in range(_MOST_HALVINGS):
            right, value = assess(scores, weights)
            if not (worse := value < floor).any():
                break
            step[worse] /= 2
            move[worse] /= 2
            weights[worse] -= step[worse]
            scores[worse] -= move[worse]
        mode.weights[live], mode.log_posterior[live] = weights, value
        if not going.any():
            break
        if not going.all():
            live, signs, counts, precision, weights, scores, right, value = (
                each[going]
                for each in (live, signs, counts, precision, weights, scores, right, value)
            )
    return mode


class Shared:
    """Terms, dense or sparse, that many regressions share. The less they are correlated, the
    fewer conjugate gradients a step takes."""

    def __init__(self, terms: AnyFloats) -> None:
        """`terms` is (cells, weights)."""
        self._terms, self._turned, self._squares = terms, terms.T, (terms**2).T

    def scores(self, weights: Floats) -> Floats:
        return _applied(self._terms, weights)

    def totals(self, cells: Floats) -> Floats:
        return _applied(self._turned, cells)

    def step(self, curvatures: Floats, precision: Floats, gradient: Floats, at: Floats) -> Floats:
        diagonal = _applied(self._squares, curvatures) + precision + 1e-12
        return conjugate.solve(
            lambda move: self.totals(curvatures * self.scores(move)) + precision * move,
            gradient,
            lambda residual: residual / diagonal,
            _MOST_CONJUGATE_STEPS,
            _FORCING * np.vecdot(gradient, gradient / diagonal),
        )


def _applied(matrix: AnyFloats, vectors: Floats) -> Floats:
    """The matrix times each row. SciPy would transpose a sparse right-hand factor at each call."""
    if isinstance(matrix, np.ndarray):
        return vectors @ matrix.T
    return np.ascontiguousarray((matrix @ vectors.T).T)


class Peak(NamedTuple):
    weights: Floats
    log_posterior: float  # without the prior's normalising constant
    hessian: Floats  # of minus the log posterior, where the last step began


def weigh_terms(
    terms: Floats,
    labels: Floats,
    offsets: Floats,
    centre: Floats,
    precision: Floats,
    nonnegative: Flags,
    dispersion: float = 1.0,
    tolerance: float = 1.0,
) -> Peak:
    """One regression on a few dense `terms`, of (weights, cells), whose log-likelihood is divided
    by `dispersion`. It starts from the prior's `centre`, which must keep the bounds."""
    design, counted = _Bounded(terms, nonnegative), labels.astype(terms.dtype) / float(dispersion)
    weights, values = maximise(
        design, counted[None], precision[None], centre[None], tolerance,
        centre=centre, offsets=offsets.astype(terms.dtype, copy=False),
    )  # fmt: skip
    return Peak(weights[0], float(values[0]), design.hessian)


@dataclass
class _Bounded:
    terms: Floats
    nonnegative: Flags

    def scores(self, weights: Floats) -> Floats:
        return weights.astype(self.terms.dtype) @ self.terms

    def totals(self, cells: Floats) -> Floats:
        return cells @ self.terms.T

    def step(self, curvatures: Floats, precision: Floats, gradient: Floats, at: Floats) -> Floats:
        self.hessian: Floats = (self.terms * curvatures) @ self.terms.T + np.diag(precision[0])
        goal = at[0] + np.linalg.solve(self.hessian, gradient[0])
        if (goal[self.nonnegative] < 0).any():
            goal = self._nearest_allowed(goal)
        return goal - at

    def _nearest_allowed(self, goal: Floats) -> Floats:
        """In the Hessian's norm. A free weight is the difference of two that are not negative."""
        axes = np.eye(len(goal))
        axes = np.hstack([axes, -axes[:, ~self.nonnegative]])
        root = np.linalg.cholesky(self.hessian).T
        return axes @ nnls(root @ axes, root @ goal)[0]
