"""The compiled half of mRRR: one proposal, and its truncation to a rank."""

from typing import NamedTuple

import numpy as np

from binrrr_cli.core.kernels import Likelihood, add_likelihood, copy_tall, multiply_short_side
from binrrr_cli.core.simd import Array, compiled, full, inner, lanes, load, store, total
from binrrr_cli.core.simd_math import fill, multiply, orthonormalise

_MOST_POWER_STEPS = 30
_SETTLED = 1e-11  # the change in the projector at which subspace iteration stops


class Truncation(NamedTuple):
    """Work on the shorter side of the p×q slopes."""

    p: int
    q: int
    rank: int
    basis: Array  # rows span the leading singular vectors; each proposal starts from the last
    gram: Array
    # Scratch.
    tall: Array
    image: Array
    projector: Array
    previous: Array


@compiled
def evaluate(likelihood: Likelihood, position: Array, gradient: Array) -> float:
    """The negative log-likelihood, and the gradient of the log-likelihood."""
    fill(gradient, 0.0)
    return -add_likelihood(likelihood, position, gradient)


@inner
def _set_projector(truncation: Truncation) -> float:
    """Project on the basis; return how far the projector moved."""
    basis, projector, previous = truncation.basis, truncation.projector, truncation.previous
    multiply(projector, basis.T, basis, truncation.rank, np.bool_(False))
    squares = full(0.0, projector)
    for i in range(projector.shape[0]):
        for j in range(0, projector.shape[1], lanes(projector)):
            change = load(projector, i, j) - load(previous, i, j)
            squares += change * change
            store(previous, i, j, load(projector, i, j))
    return np.sqrt(total(squares))


@inner
def _follow_subspace(truncation: Truncation) -> bool:
    """Subspace iteration from the last basis. A small step moves it little, so this is quick."""
    p, q, rank, basis, gram, _, image, _, _ = truncation
    short, trace = min(p, q), 0.0
    for i in range(short):
        trace += gram[i, i]
    for _ in range(_MOST_POWER_STEPS):
        multiply(image, basis, gram, short, np.bool_(False))
        if not orthonormalise(image, rank) > 1e-10 * trace:
            return False
        for i in range(rank):
            for j in range(0, basis.shape[1], lanes(basis)):
                store(basis, i, j, load(image, i, j))
        if _set_projector(truncation) < _SETTLED:
            return True
    return False


@compiled
def ascend(
    likelihood: Likelihood,
    truncation: Truncation,
    position: Array,
    gradient: Array,
    length: float,
    moved: Array,
    scratch: Array,
) -> bool:
    """A gradient step on the intercepts and then one on the slopes, into `moved`.

    Returns whether the basis has found the leading singular vectors of the new slopes.
    """
    p, q = truncation.p, truncation.q
    for i in range(q):
        for j in range(0, moved.shape[1], lanes(moved)):
            store(moved, i, j, load(position, i, j))
        moved[i, p] += length * gradient[i, p]
    evaluate(likelihood, moved, scratch)
    for i in range(q):
        scratch[i, p] = 0.0
        for j in range(0, moved.shape[1], lanes(moved)):
            store(moved, i, j, load(moved, i, j) + length * load(scratch, i, j))
    if truncation.rank == min(p, q):
        return True
    copy_tall(truncation.tall, moved, p, q)
    multiply(truncation.gram, truncation.tall.T, truncation.tall, max(p, q), np.bool_(False))
    return _follow_subspace(truncation)


@compiled
def truncate(
    likelihood: Likelihood, truncation: Truncation, moved: Array, proposal: Array, gradient: Array
) -> float:
    """Project the slopes of `moved` on the basis, into `proposal`, and evaluate that."""
    p, q = truncation.p, truncation.q
    _set_projector(truncation)
    multiply_short_side(proposal, moved, truncation.projector, p, q)
    for i in range(q):
        proposal[i, p] = moved[i, p]
    return evaluate(likelihood, proposal, gradient)
