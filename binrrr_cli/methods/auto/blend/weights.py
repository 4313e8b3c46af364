"""How far held-out rows bear out each part (docs/model.md, eq. 15).

    logit P = base + Σ weight_c·(logit P_c - base) + tilt·base + shift

where base is the logit of each response's training rate. With no weight at all, that is prevalence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from binrrr_cli.core.links import logistic
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.auto.part import Part
from binrrr_cli.stats.logistic import weigh_terms

_ALONE_SD = 0.3  # of the weight, round 1, of a part that stands alone
_TILT_SD, _SHIFT_SD, _UNITS_FOR_TILT = 0.1, 0.2, 150  # on fewer rows the two would fit noise
_FEW_CELLS, _FEW_CELLS_DOUBT = 200, 1.5  # so few labels can neither refute a curve nor teach one
_LEAST_PROBABLE = 0.1  # a hypothesis below this is dropped, and its parts need no final fit
_LEAST_SHARE = 0.04  # of the weight, for which a part is worth its final fit
_MANY_CELLS, _LEAST_SHARE_IF_MANY = 10_000, 0.12  # with so many held out, a final fit takes long
_TIMIDITY = 0.4  # the power of an excess in the weights' sum that is due to the trials' haste


@dataclass(frozen=True)
class HeldOut:
    """Observed cells, with logits from fits that never saw their rows."""

    labels: Floats  # ±1
    units: Ints  # cells of one unit are not independent
    base: Floats
    logits: Floats  # (parts, cells)


class Weights(NamedTuple):
    parts: Floats
    tilt: float = 0.0
    shift: float = 0.0

    def combine(self, base: Floats, logits: Sequence[Floats]) -> Floats:
        scores = base * (1 - self.parts.sum() + self.tilt) + self.shift
        for weight, own in zip(self.parts.tolist(), logits, strict=True):
            scores = scores + weight * own
        return scores


def learn_weights(
    kinds: Sequence[type[Part]], held: HeldOut, hasty: bool = False, whole: bool = False
) -> Weights:
    """The posterior mean over these hypotheses: no part helps; the first is right as it is; and
    the first 1, 2, ... parts are all that it takes.

    `hasty` trials were much weaker than the final fits will be. With `whole` the weights sum to 1
    at least, for parts that hold effects which the held-out rows could not show.
    """
    count = len(kinds)
    terms = np.vstack(
        [held.logits - held.base, held.base, np.ones_like(held.base)], dtype=np.float32
    )
    dispersion = _dispersion(held, terms[:count])
    tilted = len(np.unique(held.units)) >= _UNITS_FOR_TILT
    found, evidence = np.zeros((count + 2, count + 2)), np.zeros(count + 2)
    for place, logits in enumerate([held.base, held.logits[0]]):
        evidence[place] = np.log(logistic(held.labels * logits)).sum(dtype=float) / dispersion
    found[1, 0], evidence[1] = 1, evidence[1] * (1 + kinds[0].price)
    for size in range(1, count + 1):
        used, centre, sd = _prior(kinds[:size], count, tilted)
        peak = weigh_terms(
            terms[used], held.labels, held.base, centre, sd**-2, used < count, dispersion
        )
        occam = np.linalg.slogdet(peak.hessian)[1] / 2 + np.log(sd).sum()  # Laplace's
        price = sum(kind.price for kind in kinds[:size])
        found[size + 1, used], evidence[size + 1] = (
            peak.weights,
            peak.log_posterior * (1 + price) - occam,
        )
    evidence[1:3] -= np.log(2)  # the two share the first part's prior odds
    evidence[3:] += _FEW_CELLS_DOUBT * min(np.log(len(held.base) / _FEW_CELLS), 0)
    odds = np.exp(evidence - evidence.max())
    odds[odds < _LEAST_PROBABLE * odds.sum()] = 0
    mean = odds @ found / odds.sum()
    total = mean[:count].sum()
    least = _LEAST_SHARE_IF_MANY if len(held.base) > _MANY_CELLS else _LEAST_SHARE
    weights = mean[:count] * (mean[:count] >= least * total)
    weights *= total / max(weights.sum(), 1e-12)
    if whole and total < 1:
        return Weights(weights + (1 - total) * found[1, :count])
    return Weights(weights / max(total, 1) ** (_TIMIDITY * hasty), *mean[count:].tolist())


def _prior(kinds: Sequence[type[Part]], count: int, tilted: bool) -> tuple[Ints, Floats, Floats]:
    """The terms that a hypothesis uses, and the means and standard deviations of their weights."""
    if len(kinds) == 1:
        return np.zeros(1, int), np.ones(1), np.full(1, _ALONE_SD)
    usual = np.array([kind.usual_weight for kind in kinds])
    sd = np.array([*(kind.weight_sd for kind in kinds), _TILT_SD, _SHIFT_SD])
    used, centre = np.r_[: len(kinds), count, count + 1], np.r_[usual / usual.sum(), 0, 0]
    size = len(kinds) + 2 * tilted
    return used[:size], centre[:size], sd[:size]


def _dispersion(held: HeldOut, terms: Floats) -> float:
    """Cells of one unit err together: the variance of the weights' gradient, against that of as
    many independent cells."""
    signal = terms.mean(axis=0)
    gradients = held.labels * signal * logistic(-held.labels * (held.base + signal))
    by_unit = np.bincount(held.units, gradients - gradients.mean())
    return max(1.0, float(by_unit @ by_unit / (gradients @ gradients + 1e-12)))
