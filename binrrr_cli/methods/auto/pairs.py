"""Filling the gaps of training rows that have few responses (docs/model.md, eq. 22).

A few labels pin no row factor down. So each response is regressed on the others' residuals:

    logit P_ij = o_ij + Σ_k B_jk·r_ik,    B_jj = 0,    r_ik = 0 where a cell is not observed

B suits only rows with gaps like those that it was learned from, so new rows use the factors.
"""

import numpy as np

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.links import logistic
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats, Labels
from binrrr_cli.methods.auto.blend.mixture import Blend
from binrrr_cli.methods.gaussian.prior import mackay_ratio
from binrrr_cli.stats.logistic import Shared, maximise

MOST_RESPONSES = 64  # with more, the factors do as well
_FIRST_VARIANCE, _ROUNDS = 4.0, 4  # of a response's B, summed
_MOST_ROWS = 20_000  # more would not move B
_BLOCK_ROWS = 4000
_STEPS = 4  # to a left-out logit, whose residual depends on it in turn


def shifts(blend: Blend, rows: Rows, Y: Labels) -> Floats:
    """What the other labels of each training row add to its logits."""
    rows = rows.as_trained().in_precision(np.float32)
    offsets = np.vstack(
        [_left_out(blend, rows.take(own), Y[own]) for own in blocks(len(Y), elements=_BLOCK_ROWS)]
    )
    residuals, some = _residuals(Y, offsets), slice(_MOST_ROWS)
    return residuals @ _regressed(Y[some], offsets[some].astype(float)).T.astype(np.float32)


def _regressed(Y: Labels, offsets: Floats) -> Floats:
    """B, under a normal prior whose one variance is learned by MacKay's update."""
    residuals = _residuals(Y, offsets)
    q, design, labels = Y.shape[1], Shared(residuals), Y.T.astype(float)
    curvatures = (Y != 0) * logistic(offsets) * logistic(-offsets)
    told = curvatures.T @ residuals**2 * (1 - np.eye(q))
    B, variance = np.zeros((q, q)), _FIRST_VARIANCE / q
    for _ in range(_ROUNDS):
        precision = 1 / variance + 1e9 * np.eye(q)
        B = maximise(design, labels, precision, B, 0.01, offsets=offsets.T).weights
        variance *= mackay_ratio(np.vdot(B, B) / variance, (told / (told + precision)).sum())
    return B


def _left_out(blend: Blend, rows: Rows, Y: Labels) -> Floats:
    """The scores, less each label's own mark on the parts that have no left-out logits."""
    mixture = blend.view(rows)
    influence = sum(
        blend.weights[part.name] * part.influence(view)
        for part, view in zip(blend.parts, mixture.views, strict=True)
        if part.left_out is None
    )
    scores = without = mixture.scores.astype(float)
    for _ in range(_STEPS):
        without = scores - influence * _residuals(Y, (scores + without) / 2)
    return without.astype(np.float32)


def _residuals(Y: Labels, logits: Floats) -> Floats:
    return (Y != 0) * ((Y > 0) - logistic(logits))
