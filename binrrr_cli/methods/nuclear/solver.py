"""The convex problem of 1-bit matrix completion (Davenport, Plan, van den Berg, Wootters 2014):

    minimise  Σ −log F(y·x) over the observed cells,  with ‖X‖_* ≤ radius and |x| ≤ max_abs.

Spectral projected gradient handles the ball, and an augmented Lagrangian round it the entry-wise
bound. Both stop on a duality gap, so every answer comes with its distance from the optimum.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy from scipy.special import erfcx, log_ndtr, ndtr

from binrrr_cli.core.links import logistic
from binrrr_cli.core.types import Floats, Labels

Link = Literal["logistic", "probit"]
Smooth = Callable[[Floats], tuple[float, Floats]]  # scores to a value and its gradient

MAX_STEPS = 5000
_FIRST_STEP = {"logistic": 8.0, "probit": 3.0}  # twice the inverse of the loss's curvature at 0


@dataclass(frozen=True)
class Solution:
    scores: Floats  # within every constraint
    objective: float
    gap: float  # the optimum is at least objective − gap
    steps: int

    def within(self, tolerance: float) -> bool:
        return self.gap <= _allowed_gap(self.objective, tolerance)


def probabilities(scores: Floats, link: Link) -> Floats:
    if link == "logistic":
        return logistic(scores)
    return ndtr(np.clip(scores, -7.5, 7.5))  # strictly inside (0, 1)


def losses(margins: Floats, link: Link) -> tuple[Floats, Floats]:
    """−log F and its derivative."""
    if link == "logistic":
        values = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)
        return values, np.expm1(-values)
    return -log_ndtr(margins), -np.sqrt(2 / np.pi) / erfcx(-margins / np.sqrt(2))


def likelihood(Y: Labels, link: Link) -> Smooth:
    cells = np.flatnonzero(Y)
    signs = Y.take(cells).astype(float)

    def negative_log(scores: Floats) -> tuple[float, Floats]:
        values, slopes = losses(signs * scores.take(cells), link)
        gradient = np.zeros(Y.size)
        gradient[cells] = signs * slopes
        return float(values.sum()), gradient.reshape(Y.shape)

    return negative_log


def solve(
    Y: Labels,
    radius: float,
    link: Link = "logistic",
    max_abs: float | None = None,
    tolerance: float = 1e-6,
    start: Floats | None = None,
) -> Solution:
    """`tolerance` is the gap as a share of the objective. `start` must lie in the ball."""
    scores = np.zeros(Y.shape) if start is None else start
    if Y.shape[0] < Y.shape[1]:  # the projection decomposes a matrix with one row per column
        tall = solve(Y.T.copy(), radius, link, max_abs, tolerance, scores.T.copy())
        return Solution(tall.scores.T.copy(), tall.objective, tall.gap, tall.steps)
    loss = likelihood(Y, link)
    if max_abs is None:
        return _descend(loss, scores, radius, _FIRST_STEP[link], tolerance, MAX_STEPS)
    return _descend_in_box(loss, scores, radius, max_abs, tolerance)


def _descend(
    smooth: Smooth, scores: Floats, radius: float, step: float, tolerance: float, limit: int
) -> Solution:
    """Barzilai-Borwein steps with a non-monotone line search (Birgin, Martínez, Raydan 2000)."""
    value, gradient = smooth(scores)
    recent = deque([value], maxlen=10)
    steps = 0
    while steps < limit:
        steps += 1
        target, basis = _project(scores - step * gradient, radius)
        move, previous = target - scores, gradient
        value, gradient = smooth(target)
        # The last term lets a move pass whose gain is lost in rounding.
        while value > max(recent) + 1e-4 * np.vdot(previous, move) + 1e-13 * value:
            move /= 2
            value, gradient = smooth(scores + move)
        scores = scores + move
        recent.append(value)

        # The gap needs the gradient's spectral norm. A cheap lower bound rules out most steps.
        slack = _allowed_gap(value, tolerance) - np.vdot(gradient, scores)
        at_least = np.linalg.norm(gradient @ basis, axis=0).max(initial=0)
        if radius * at_least <= slack and radius * spectral_norm(gradient) <= slack:
            break
        bend = np.vdot(move, gradient - previous)
        if bend > 0:
            step = min(np.vdot(move, move) / bend, 1e12)
    return Solution(scores, value, _linear_gap(gradient, scores, radius), steps)


def _descend_in_box(
    loss: Smooth, scores: Floats, radius: float, max_abs: float, tolerance: float
) -> Solution:
    stiffness, accuracy = 1.0, 1e-2
    multipliers = np.zeros_like(scores)

    def forces(scores: Floats) -> Floats:
        shifted = scores + multipliers / stiffness
        return stiffness * (shifted - np.clip(shifted, -max_abs, max_abs))

    def penalised(scores: Floats) -> tuple[float, Floats]:
        value, gradient = loss(scores)
        force = forces(scores)
        return value + np.vdot(force, force) / (2 * stiffness), gradient + force

    steps = 0
    while True:
        inner = _descend(penalised, scores, radius, 1 / stiffness, accuracy, limit=50)
        scores, steps = inner.scores, steps + inner.steps
        multipliers = forces(scores)
        slackness = max_abs * np.abs(multipliers).sum() - np.vdot(multipliers, scores)
        floor = loss(scores)[0] - slackness - inner.gap
        feasible = _into_box(scores, radius, max_abs)
        objective = loss(feasible)[0]
        solution = Solution(feasible, objective, max(objective - floor, 0.0), steps)
        if solution.within(tolerance) or steps >= MAX_STEPS:
            return solution
        accuracy = min(accuracy, 0.5 * solution.gap / max(objective, 1.0))


def _project(scores: Floats, radius: float) -> tuple[Floats, Floats]:
    """The nearest matrix in the ball, and the right singular vectors that it keeps."""
    # The Gram matrix's eigenvectors cost less than half of an SVD, and serve as well for the
    # large singular values, the only ones that survive.
    squares, vectors = np.linalg.eigh(scores.T @ scores)
    values = np.sqrt(np.maximum(squares[::-1], 0))
    cut = np.max((np.cumsum(values) - radius) / np.arange(1, len(values) + 1))
    if cut <= 0:
        return scores, vectors
    kept = values[values > cut]
    basis = vectors[:, ::-1][:, : len(kept)].copy()
    return (scores @ basis * (1 - cut / kept)) @ basis.T, basis


def _into_box(scores: Floats, radius: float, max_abs: float) -> Floats:
    clipped = np.clip(scores, -max_abs, max_abs)
    return clipped * (radius / max(float(np.linalg.norm(clipped, "nuc")), radius))


def spectral_norm(matrix: Floats) -> float:
    gram = matrix.T @ matrix if len(matrix) >= matrix.shape[1] else matrix @ matrix.T
    return float(np.sqrt(np.linalg.eigvalsh(gram)[-1]))


def _linear_gap(gradient: Floats, scores: Floats, radius: float) -> float:
    """The most that the tangent plane falls within the ball."""
    return max(float(np.vdot(gradient, scores)) + radius * spectral_norm(gradient), 0.0)


def _allowed_gap(objective: float, tolerance: float) -> float:
    # A ball that is large enough to fit every label drives the objective itself to 0.
    return tolerance * max(objective, 1.0)
