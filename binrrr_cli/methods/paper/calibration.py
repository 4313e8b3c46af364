"""Scores to log-odds, by Platt's scaling with each response's gain shrunk to the common one."""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.links import logit
from binrrr_cli.core.responses import rates
from binrrr_cli.core.types import Floats, Labels
from binrrr_cli.stats.logistic import maximise

_USUAL_GAIN = 1.5  # about what a hinge score needs where the truth is logistic
_LEAST_GAIN = 0.25  # held-out noise must not reverse or erase an effect
_OWN_EFFECT_SD = 0.5  # how far a response's own gain may move its log-odds, for each sd of score
_OFFSET_SD = 3.0
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Calibration:
    offset: Floats  # (q,)
    gain: Floats

    @classmethod
    def learn(cls, scores: Floats, Y: Labels) -> Calibration:
        """`scores` are held out, and without intercepts."""
        q, base = Y.shape[1], logit(rates(Y))
        own_precision = (scores.std(axis=0) / _OWN_EFFECT_SD) ** 2 + 1e-3
        centre = np.concatenate([base, np.zeros(q), [_USUAL_GAIN]])
        precision = np.concatenate([np.full(q, _OFFSET_SD**-2), own_precision, [1]])
        design, labels = _Gains(np.ascontiguousarray(scores.T)), Y.T.reshape(1, -1).astype(float)
        mode = maximise(design, labels, precision[None], centre[None], _TOLERANCE, centre=centre)
        offset, own, common = _parts(mode.weights)
        return cls(offset, np.maximum(common + own, _LEAST_GAIN))

    def apply(self, scores: Floats) -> Floats:
        return self.offset + self.gain * scores


@dataclass(frozen=True)
class _Gains:
    """The `Design` of offset_j + (own_j + common)·score_ij."""

    raw: Floats  # the scores, as (responses, rows)

    def scores(self, weights: Floats) -> Floats:
        offset, own, common = _parts(weights)
        return (offset[:, None] + (own + common)[:, None] * self.raw).reshape(1, -1)

    def totals(self, cells: Floats) -> Floats:
        cells = cells.reshape(self.raw.shape)
        products = np.vecdot(cells, self.raw)
        return np.concatenate([cells.sum(axis=1), products, [products.sum()]])[None]

    def step(self, curvatures: Floats, precision: Floats, gradient: Floats, at: Floats) -> Floats:
        # The Hessian is an arrow: eliminate the offsets, then the own gains.
        offset_prior, own_prior, common_prior = _parts(precision)
        offset_pull, own_pull, common_pull = _parts(gradient)
        curvatures = curvatures.reshape(self.raw.shape)
        mass = curvatures.sum(axis=1) + offset_prior
        mean = np.vecdot(curvatures, self.raw) / mass
        spread = np.vecdot(curvatures, self.raw**2) - mean**2 * mass
        own_pull, share = own_pull - mean * offset_pull, spread / (spread + own_prior)
        common_pull = common_pull - mean @ offset_pull - share @ own_pull
        common = common_pull / (spread @ (1 - share) + common_prior)
        own = own_pull / (spread + own_prior) - share * common
        return np.concatenate([offset_pull / mass - mean * (common + own), own, common])[None]


def _parts(weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The offsets, the responses' own gains, and the common gain."""
    q = weights.shape[1] // 2
    return weights[0, :q], weights[0, q:-1], weights[0, -1:]
