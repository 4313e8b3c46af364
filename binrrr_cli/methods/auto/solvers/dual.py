"""Logistic regression by coordinate ascent in the dual (Shalev-Shwartz and Zhang, 2013).

At the mode, weights = prior variances · Σ α_i·y_i·x_i, and α_i is the probability of the label that
cell i does not have. A step solves that for one α. It needs no step size, and the passes that it
takes depend on a score's prior variance, not on how alike the columns are.
"""

import numpy as np

from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.auto.solvers import loop
from binrrr_cli.methods.paper.vector.simd import Vector, absolute, full, if_less, inner, load, store
from binrrr_cli.methods.paper.vector.simd_math import exp_negative

WORD = 32  # signs are packed into uint32
_NEWTON_STEPS = 3
_NEGLIGIBLE = 0.01  # a step that moves its own score by less is not taken
_MIXER = np.uint32(2654435761)  # Knuth's multiplier, which brings every bit into the top one


@inner
def _solved(alpha: Vector, margin: Vector, variance: Vector) -> Vector:
    """The α that is logistic(-margin) once the margin has moved with it."""
    without = margin - variance * alpha
    for _ in range(_NEWTON_STEPS):
        margin = without + variance * alpha
        odds = exp_negative(absolute(margin))
        wrong = if_less(margin, 0.0, 1.0, odds) / (odds + 1.0)
        # Far from the root, the slope on the way to it may be greater than it is here.
        slope, gap = wrong * (1.0 - wrong), absolute(wrong - alpha)
        slope = if_less(slope, gap, if_less(gap, 0.25, gap, 0.25), slope)
        alpha = alpha + (wrong - alpha) / (variance * slope + 1.0)
    return alpha


@loop
def ascend_columns(
    X: tuple[Ints, Ints, Floats],
    order: Ints,
    labels: Floats,
    alphas: Floats,
    score_variances: Floats,
    variances: Floats,
    weights: Floats,
) -> None:
    """One pass for a vector of responses, with a prior variance for each column and response. X is
    a CSR triple, and the last weights are the intercepts."""
    (starts, columns, values), last = X, len(weights) - 1
    for i in order:
        scores = load(weights, last, 0)
        for e in range(starts[i], starts[i + 1]):
            scores += load(weights, columns[e], 0) * values[e]
        signs, before = load(labels, i, 0), load(alphas, i, 0)
        after = _solved(before, signs * scores, load(score_variances, i, 0)) * absolute(signs)
        store(alphas, i, 0, after)
        step = (after - before) * signs
        store(weights, last, 0, load(weights, last, 0) + load(variances, last, 0) * step)
        for e in range(starts[i], starts[i + 1]):
            c = columns[e]
            store(weights, c, 0, load(weights, c, 0) + load(variances, c, 0) * step * values[e])


@loop
def hash_sets(
    starts: Ints, columns: Ints, keys: Ints, hashes: Ints, least: Ints, signs: Ints
) -> None:
    """One bit of each min-hash of each row's non-zero columns (Li and König, 2010)."""
    words = signs.shape[1]
    for bit in range(WORD):  # whose hashes stay in the cache
        own = slice(bit * words, (bit + 1) * words)
        salts, multipliers = hashes[0][own], hashes[1][own]
        for i in range(len(signs)):
            last, row = starts[i + 1] - 1, signs[i]
            for k in range(words):
                least[k] = 0xFFFFFFFF
            for e in range(starts[i], last + 1, 4):  # four keys share each load and store
                a, b = keys[columns[e]], keys[columns[min(e + 1, last)]]
                c, d = keys[columns[min(e + 2, last)]], keys[columns[min(e + 3, last)]]
                for k in range(words):
                    salt, factor = salts[k], multipliers[k]
                    ab = min(np.uint32((a ^ salt) * factor), np.uint32((b ^ salt) * factor))
                    cd = min(np.uint32((c ^ salt) * factor), np.uint32((d ^ salt) * factor))
                    least[k] = min(least[k], min(ab, cd))
            for k in range(words):
                row[k] |= np.uint32(least[k] * _MIXER) >> np.uint32(WORD - 1) << np.uint32(bit)


@loop
def _signed_sum(weights: Floats, signs: Ints) -> float:
    total = np.float32(0)
    for bit in range(WORD):
        mask, own = np.uint32(1 << bit), weights[bit]
        for k in range(len(signs)):
            total += own[k] if np.uint32(signs[k] & mask) else -own[k]
    return total  # type: ignore[return-value]


@loop
def ascend_signs(
    signs: Ints,
    rows: Ints,
    labels: Floats,
    order: Ints,
    variance: float,
    intercept: tuple[float, float],
    weights: Floats,
    alphas: Floats,
    work: Floats,
) -> float:
    """All passes for one response, whose features are ±1. `variance` is the prior's for the signed
    sum. `intercept` is a prior mean and variance, and its mode is returned."""
    level, level_variance = intercept
    whole = full(variance + level_variance, work)
    for turn in range(len(order)):
        cell = order[turn]
        own = signs[rows[cell]]
        margin = labels[cell] * (level + _signed_sum(weights, own))
        store(work, 0, 0, _solved(full(alphas[cell], work), full(margin, work), whole))
        change = work[0, 0] - alphas[cell]
        if abs(change) * variance < _NEGLIGIBLE:
            continue
        alphas[cell] += change
        level += level_variance * change * labels[cell]
        step = np.float32(change * labels[cell] * variance / weights.size)
        for bit in range(WORD):
            mask, line = np.uint32(1 << bit), weights[bit]
            for k in range(len(own)):
                line[k] += step if np.uint32(own[k] & mask) else -step
    return level


@loop
def sum_signs(signs: Ints, weights: Floats, at: Ints, responses: Ints, sums: Floats) -> None:
    for cell in range(len(sums)):
        sums[cell] = _signed_sum(weights[responses[cell]], signs[at[cell]])
