"""The compiled half of mRRR: gradient steps, each truncated to a rank."""

from typing import NamedTuple

import numpy as np

from binrrr_cli.methods.paper.vector.kernels import (
    Likelihood,
    add_likelihood,
    copy_tall,
    multiply_short_side,
)
from binrrr_cli.methods.paper.vector.simd import (
    Array,
    compiled,
    full,
    inner,
    lanes,
    load,
    store,
    total,
)
from binrrr_cli.methods.paper.vector.simd_math import (
    SET,
    copy,
    fill,
    multiply,
    orthonormalise,
    set_gram,
)

DONE, PAUSED, LOST = range(3)
STATE_SIZE = 6

_MOST_PROPOSALS = 999
_MOST_REJECTIONS = 6
_GROWTH = 1.1**2  # of the step after each success
_TOLERANCE = 1e-4
_MOST_POWER_STEPS = 60
_POWER = 4  # of the Gram matrix in one step, since a product costs far less than Gram-Schmidt
_SETTLED = 1e-11  # the change in the projector at which subspace iteration stops


class Work(NamedTuple):
    """The buffers of one fit. The truncation works on the shorter side of the p×q slopes."""

    p: int
    q: int
    rank: int
    first_length: float  # of a step
    offset: float  # what the empty cells add to the kernel's objective
    ones: Array  # the intercepts' column, in the blocks of X
    moved: Array  # the coefficients after a step, before truncation
    basis: Array  # rows span the leading singular vectors; each proposal starts from the last
    gram: Array
    # Scratch.
    tall: Array
    image: Array
    projector: Array
    previous: Array


class Iterate(NamedTuple):
    position: Array
    pull: Array  # its first column is the gradient in the intercepts


@inner
def _evaluate(likelihood: Likelihood, position: Array, gradient: Array) -> float:
    fill(gradient, 0.0)
    return -add_likelihood(likelihood, position, gradient)


@inner
def _objective(likelihood: Likelihood, work: Work, iterate: Iterate) -> float:
    """The negative log-likelihood. With `ones` in place of X, only `pull` is multiplied out."""
    _, Xt, Yt, scores, loss, weight, blur = likelihood
    narrow = Likelihood(work.ones, Xt, Yt, scores, loss, weight, blur)
    return _evaluate(narrow, iterate.position, iterate.pull) - work.offset


@inner
def _set_projector(work: Work) -> float:
    """Project on the basis; return how far the projector moved."""
    basis, projector, previous = work.basis, work.projector, work.previous
    multiply(projector, basis.T, basis, work.rank, SET)
    squares = full(0.0, projector)
    for i in range(projector.shape[0]):
        for j in range(0, projector.shape[1], lanes(projector)):
            change = load(projector, i, j) - load(previous, i, j)
            squares += change * change
            store(previous, i, j, load(projector, i, j))
    return np.sqrt(total(squares))


@inner
def _follow_subspace(work: Work) -> bool:
    """Subspace iteration from the last basis. A small step moves it little, so this is quick."""
    rank, basis, gram, image = work.rank, work.basis, work.gram, work.image
    short, trace = min(work.p, work.q), 0.0
    for i in range(short):
        trace += gram[i, i]
    for _ in range(_MOST_POWER_STEPS):
        for _ in range(_POWER // 2):
            multiply(image, basis, gram, short, SET)
            multiply(basis, image, gram, short, SET)
        if not orthonormalise(basis, rank) > (1e-10 * trace) ** _POWER:
            return False
        if _set_projector(work) < _SETTLED:
            return True
    return False


@inner
def _truncate(work: Work, proposal: Iterate) -> None:
    """Project the moved slopes on the basis, into `proposal`."""
    p, q, moved = work.p, work.q, work.moved
    _set_projector(work)
    multiply_short_side(proposal.position, moved, work.projector, p, q)
    for i in range(q):
        proposal.position[i, p] = moved[i, p]


@inner
def _move(
    likelihood: Likelihood, work: Work, current: Iterate, length: float, gradient: Array
) -> bool:
    """A gradient step on the intercepts, and one on the slopes. Returns whether the basis could
    follow the leading singular vectors."""
    p, q, moved = work.p, work.q, work.moved
    copy(moved, current.position)
    for i in range(q):
        moved[i, p] += length * current.pull[i, 0]
    _evaluate(likelihood, moved, gradient)
    for i in range(q):
        gradient[i, p] = 0.0
        for j in range(0, moved.shape[1], lanes(moved)):
            store(moved, i, j, load(moved, i, j) + length * load(gradient, i, j))
    if work.rank == min(p, q):
        return True
    copy_tall(work.tall, moved, p, q)
    set_gram(work.gram, work.tall, max(p, q))
    return _follow_subspace(work)


@compiled
def descend(
    likelihood: Likelihood, work: Work, current: Iterate, proposal: Iterate, state: Array, most: int
) -> int:
    """Make up to `most` proposals, and say why they ended. `state` is zeros for a new fit.

    After LOST, set the basis to the leading eigenvectors of `work.gram`, and call again.
    """
    count, rejections, length, last, before_last, lost = state
    if not count + lost:
        length, last = work.first_length, _objective(likelihood, work, current)
    outcome = PAUSED
    for _ in range(most):
        if not lost and not _move(likelihood, work, current, length, proposal.position):
            lost, outcome = 1.0, LOST
            break
        _truncate(work, proposal)
        value = _objective(likelihood, work, proposal)
        if count and not value < before_last:
            length, rejections = work.first_length, rejections + 1
            settled = rejections == _MOST_REJECTIONS
        else:
            copy(current.position, proposal.position)
            copy(current.pull, proposal.pull)
            length, rejections = length * _GROWTH if count else length, 0.0
            settled = abs(last - value) < _TOLERANCE * (abs(last) + 0.1)
            before_last, last = last, value
        count, lost = count + 1, 0.0
        if settled or count == _MOST_PROPOSALS:
            return DONE
    for place, number in enumerate((count, rejections, length, last, before_last, lost)):
        state[place] = number
    return outcome
