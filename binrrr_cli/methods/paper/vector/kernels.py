"""The compiled core: the losses, the prior, and the one transition behind LMC, MALA and HMC.

Coefficients are held as Mᵀ, one padded row for each response. An intercept follows the slopes.
"""

from typing import NamedTuple

import numpy as np

from binrrr_cli.methods.paper.vector.simd import (
    TILE_ROWS,
    Array,
    Vector,
    absolute,
    compiled,
    full,
    if_less,
    inner,
    item,
    lanes,
    load,
    load_as,
    store,
    total,
)
from binrrr_cli.methods.paper.vector.simd_math import (
    ADD,
    SET,
    add,
    add_sparse_product,
    copy,
    exp_negative,
    fill,
    fill_normal,
    log,
    multiply,
    set_gram,
    sweep,
)

LOSSES = ("hinge", "logistic")
_HINGE = LOSSES.index("hinge")
INTERCEPT_SD = 5.0
_SPARSE_SHARE = 0.07  # of the cells, for each vector in a row, up to which skipping zeros pays


class Likelihood(NamedTuple):
    """exp(-weight · summed loss), with the rows in blocks that fit the cache."""

    X: Array  # (block, row, column)
    Xt: Array  # (block, column, row)
    Yt: Array  # (block, response, row)
    scores: Array  # scratch: (response, row)
    loss: int  # an index into LOSSES
    weight: float
    blur: float = 0.0  # the gradient turns a loss's corner over this margin; the density is exact


class Prior(NamedTuple):
    """det(τ²I + MᵀM)^(-(p+q+2)/2), and a normal prior on each intercept."""

    p: int
    q: int
    intercept: bool
    tau: float
    drift_sign: float  # -1 reverses the gradient and leaves the density alone
    # Scratch on the smaller side of M. The Gram matrix needs float64: its condition is (‖M‖/τ)².
    tall: Array
    gram: Array
    identity: Array
    line: Array
    inverse: Array


class MassMatrix(NamedTuple):
    """Momentum m moves Mᵀ by left @ (scales ∘ m) @ right. An empty matrix stands for I."""

    scales: Array  # 0 on the padding
    left: Array
    right: Array
    left_transposed: Array
    right_transposed: Array
    # Scratch.
    move: Array
    half_turned: Array


class State(NamedTuple):
    position: Array
    gradient: Array  # along the metric's axes
    visited: Array  # float64 sum of the positions
    bits: Array  # the state of the normal generator
    # Scratch.
    proposal: Array
    proposal_gradient: Array
    momentum: Array
    noise: Array


@inner
def _loss_terms(loss: int, margin: Vector, blur: float) -> tuple[Vector, Vector, Vector]:
    """(a, b, slope), where the loss is a + log b with 1 ≤ b ≤ 2, and slope is minus its derivative.

    The b of many cells are multiplied, so that they share one logarithm.
    """
    if loss == _HINGE:
        gap = 1.0 - margin
        ramp = (gap + blur) * (0.5 / (blur + 1e-20))
        ramp = if_less(ramp, 0.0, 0.0, ramp)
        return if_less(gap, 0.0, 0.0, gap), full(1.0, margin), if_less(1.0, ramp, 1.0, ramp)
    small = exp_negative(absolute(margin))
    slope = if_less(margin, 0.0, 1.0, small) / (1.0 + small)
    return if_less(margin, 0.0, 0.0 - margin, 0.0), 1.0 + small, slope


@inner
def add_likelihood(likelihood: Likelihood, position: Array, gradient: Array) -> float:
    """Add to the gradient and return the log-likelihood. An empty cell adds a constant."""
    X, Xt, Yt, scores, loss, weight, blur = likelihood
    summed = 0.0
    for block in range(len(X)):
        labels = Yt[block]
        multiply(scores, position, Xt[block], Xt.shape[1], SET)
        pulls = full(0.0, scores)
        for first in range(0, scores.shape[0], TILE_ROWS):
            terms, factors = full(0.0, scores), full(1.0, scores)
            for j in range(0, scores.shape[1], lanes(scores)):
                for i in range(first, first + TILE_ROWS):
                    y = load_as(labels, i, j, scores)
                    term, factor, slope = _loss_terms(loss, y * load(scores, i, j), blur)
                    terms, factors = terms + term, factors * factor
                    pulls += absolute(y) * slope
                    store(scores, i, j, y * weight * slope)
            summed += total(terms if loss == _HINGE else terms + log(factors))
        # The hinge has no slope beyond a margin of 1, where most cells of a close fit lie.
        share = _SPARSE_SHARE * min(gradient.shape[1] // lanes(gradient), 4)
        if loss == _HINGE and total(pulls) < share * scores.size and np.isfinite(summed):
            add_sparse_product(gradient, scores, X[block])
        else:
            multiply(gradient, scores, X[block], X.shape[1], ADD)
    return -weight * summed


@inner
def copy_tall(tall: Array, position: Array, p: int, q: int) -> None:
    """The slopes, with the longer side as rows."""
    if q <= p:
        for i in range(p):
            for j in range(q):
                tall[i, j] = item(position, j, i)
    else:
        for i in range(q):
            for j in range(p):
                tall[i, j] = item(position, i, j)


@inner
def multiply_short_side(out: Array, position: Array, square: Array, p: int, q: int) -> None:
    """The slopes times a symmetric matrix on their shorter side."""
    if q <= p:
        multiply(out, square, position, q, SET)
    else:
        multiply(out, position, square, p, SET)


@inner
def _set_prior(prior: Prior, position: Array, gradient: Array) -> float:
    """Write the gradient and return the log-prior."""
    p, q, intercept, tau, drift_sign, tall, gram, identity, line, inverse = prior
    short, power = min(p, q), p + q + 2
    copy_tall(tall, position, p, q)
    set_gram(gram, tall, max(p, q))
    for i in range(short):
        gram[i, i] += tau**2
    density = -power / 2 * sweep(gram, short, identity, line)
    for i in range(short):
        for j in range(short):
            inverse[i, j] = item(gram, i, j) * (drift_sign * power)
    multiply_short_side(gradient, position, inverse, p, q)
    if intercept:
        for i in range(q):
            gradient[i, p] = -position[i, p] / INTERCEPT_SD**2
            density -= (position[i, p] / INTERCEPT_SD) ** 2 / 2
    return density


@inner
def _turn(matrix: Array, left: Array, right: Array, scratch: Array) -> None:
    """matrix = left @ matrix @ right."""
    if len(left):
        multiply(scratch, left, matrix, len(left), SET)
        copy(matrix, scratch)
    if len(right):
        multiply(scratch, matrix, right, len(right), SET)
        copy(matrix, scratch)


@inner
def _evaluate(
    likelihood: Likelihood, prior: Prior, metric: MassMatrix, position: Array, gradient: Array
) -> float:
    density = _set_prior(prior, position, gradient) + add_likelihood(likelihood, position, gradient)
    _turn(gradient, metric.left_transposed, metric.right_transposed, metric.half_turned)
    return density


@inner
def _glide(position: Array, time: float, metric: MassMatrix, momentum: Array) -> None:
    if not len(metric.left) + len(metric.right):
        _shift(position, time, metric.scales, momentum)
        return
    move = metric.move
    fill(move, 0.0)
    _shift(move, time, metric.scales, momentum)
    _turn(move, metric.left, metric.right, metric.half_turned)
    add(position, move)


@inner
def _shift(out: Array, amount: float, scales: Array, direction: Array) -> None:
    for i in range(out.shape[0]):
        for j in range(0, out.shape[1], lanes(out)):
            move = load(scales, i, j) * amount * load(direction, i, j)
            store(out, i, j, load(out, i, j) + move)


@inner
def _depart(state: State, stride: float, scales: Array, glides: bool) -> None:
    """The first half kick, from fresh noise; and the first glide, if no axis is turned."""
    for i in range(scales.shape[0]):
        for j in range(0, scales.shape[1], lanes(scales)):
            scale, position = load(scales, i, j), load(state.position, i, j)
            kick = scale * (stride / 2) * load(state.gradient, i, j)
            momentum = load_as(state.noise, i, j, scales) + kick
            store(state.momentum, i, j, momentum)
            store(
                state.proposal, i, j, position + scale * stride * momentum if glides else position
            )


@inner
def _kinetic_gain(state: State, stride: float, scales: Array) -> float:
    """After the last half kick."""
    gain = full(0.0, scales)
    for i in range(scales.shape[0]):
        for j in range(0, scales.shape[1], lanes(scales)):
            kick = load(scales, i, j) * (stride / 2) * load(state.proposal_gradient, i, j)
            new, old = load(state.momentum, i, j) + kick, load_as(state.noise, i, j, scales)
            gain += (new - old) * (new + old)
    return total(gain) / 2


@compiled
def advance(
    likelihood: Likelihood,
    prior: Prior,
    metric: MassMatrix,
    state: State,
    step: float,
    leapfrogs: Array,
    thresholds: Array,
    log_ratios: Array,
    draws: Array,
) -> float:
    """One transition for each threshold; returns the log-density where the chain ends.

    A transition takes its `leapfrogs` and moves if the log acceptance ratio exceeds its threshold.
    One leapfrog is exactly the Langevin proposal M + step·∇ + √(2·step)·Z with its two proposal
    densities, so log-uniform thresholds give MALA, and -inf gives LMC. `draws` is filled at even
    intervals.
    """
    position, gradient, visited, bits, proposal, proposal_gradient, momentum, noise = state
    stride, scales = np.sqrt(2 * step), metric.scales
    thinning = len(thresholds) // len(draws) if len(draws) else 0
    density = proposed = _evaluate(likelihood, prior, metric, position, gradient)
    unturned = not len(metric.left) + len(metric.right)
    for t in range(len(thresholds)):
        fill_normal(noise, bits)
        _depart(state, stride, scales, unturned)
        for leap in range(leapfrogs[t]):
            if leap:
                _shift(momentum, stride, scales, proposal_gradient)
            if leap or not unturned:
                _glide(proposal, stride, metric, momentum)
            proposed = _evaluate(likelihood, prior, metric, proposal, proposal_gradient)
        log_ratios[t] = proposed - density - _kinetic_gain(state, stride, scales)
        if log_ratios[t] > thresholds[t]:  # false for NaN
            copy(position, proposal)
            copy(gradient, proposal_gradient)
            density = proposed
        add(visited, position)
        if thinning and (t + 1) % thinning == 0:
            copy(draws[t // thinning], position)
    return density
