"""Several chains, run until their draws can be trusted or a limit is reached."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy from arviz_stats.base import array_stats

from binrrr_cli.core import progress
from binrrr_cli.core.types import Diagnostics, Floats
from binrrr_cli.methods.paper import warmup
from binrrr_cli.methods.paper.chain import Chain
from binrrr_cli.methods.paper.target import Target

Sampler = Literal["LMC", "MALA", "HMC"]

CHAINS = 4
MOST_R_HAT = 1.01
LEAST_ESS = 400
_HELD_DRAWS = 1_000  # of each chain, however long it runs
_GRADIENTS_PER_DRAW = 8  # at the least
_SUSPECTS = 8  # coefficients that each quick screen hands to ArviZ


@dataclass(frozen=True)
class Sample:
    mean: Floats  # over every transition, thinned out or not
    draws: Floats  # (chain, draw, *target.shape)
    facts: Diagnostics


def sample(
    target: Target, sampler: Sampler, burn_in: int, limit: int, rng: np.random.Generator
) -> Sample:
    """`burn_in` and `limit`, which includes it, count the gradients of one chain.

    The run doubles until it is good enough. When the store is full, every other draw is dropped.
    """
    progress.advance("sampling", 0, limit)
    chains = _ready_chains(target, sampler, burn_in, rng)
    leapfrogs = chains[0].leapfrogs
    most = max((limit - burn_in) // leapfrogs, 1)
    first = min(_HELD_DRAWS // 2, most)
    thinning = max(min(_GRADIENTS_PER_DRAW // leapfrogs, most // first), 1)
    draws = np.empty((CHAINS, min(_HELD_DRAWS, most), *target.shape), np.float32)
    kept, stretches = 0, []
    while True:
        count = min(2 * kept or first, most // thinning)
        for chain, own in zip(chains, draws, strict=True):
            stretches.append(chain.run((count - kept) * thinning, thinning, own[kept:count]))
            stretches[-1].check(chain.adjusted)
        kept, gradients = count, burn_in + count * thinning * leapfrogs
        progress.advance("sampling", min(gradients, limit), limit)
        r_hat, ess = worst_mixing(draws[:, :kept])
        converged = r_hat <= MOST_R_HAT and ess >= LEAST_ESS
        if converged or most // thinning < 1.1 * kept:
            break
        if kept == _HELD_DRAWS:
            kept, thinning = kept // 2, 2 * thinning
            draws[:, :kept] = draws[:, 1::2]
    lengths = [stretch.length for stretch in stretches]
    facts: Diagnostics = {
        "converged": converged,
        **({"r_hat": r_hat, "ess": ess} if np.isfinite(r_hat + ess) else {}),
        "acceptance": float(np.average([each.acceptance for each in stretches], weights=lengths)),
        "chains": CHAINS,
        "iterations": gradients,
        **_verdict(converged, limit),
    }
    return Sample(np.average([each.mean for each in stretches], 0, lengths), draws[:, :kept], facts)


def _ready_chains(
    target: Target, sampler: Sampler, burn_in: int, rng: np.random.Generator
) -> list[Chain]:
    chains = [warmup.start(target, own) for own in rng.spawn(CHAINS)]
    langevin_tuning = 0 if sampler == "HMC" else burn_in // 4
    warmup.warm_up(chains, burn_in - langevin_tuning)
    if sampler != "HMC":
        for chain in chains:
            chain.tune_langevin(langevin_tuning, adjusted=sampler == "MALA")
    return chains


def _verdict(converged: bool, limit: int) -> Diagnostics:
    aim = f"R-hat of at most {MOST_R_HAT} and {LEAST_ESS} effective draws"
    if converged:
        return {"stopped": f"on reaching {aim}"}
    warning = f"the chains did not reach {aim}: do not trust the intervals; set more iterations"
    return {"stopped": f"at the limit of {limit:,} iterations", "warning": warning}


def worst_mixing(draws: Floats) -> tuple[float, float]:
    """The largest rank-normalised R-hat and the least bulk effective sample size.

    ArviZ takes milliseconds for each coefficient, so it sees only those that look worst.
    """
    flat = draws.reshape(*draws.shape[:2], -1)
    if flat.shape[1] < 10:
        return np.nan, np.nan
    apart, uneven, sticky = (np.argsort(screen)[-_SUSPECTS:] for screen in _screens(flat))
    axes = {"chain_axis": 0, "draw_axis": 1}
    r_hat = array_stats.rhat(flat[:, :, np.union1d(apart, uneven)], **axes)
    ess = array_stats.ess(flat[:, :, np.union1d(apart, sticky)], **axes)
    return float(r_hat.max()), float(ess.min())


def _screens(flat: Floats) -> Floats:
    """How much the half-chains differ in mean and in spread, and short batches in mean."""

    def split(parts: int) -> list[Floats]:
        return [part for chain in flat for part in np.array_split(chain, parts)]

    means = [half.mean(axis=0) for half in split(2)]
    spreads = [half.std(axis=0) for half in split(2)]
    batches = [batch.mean(axis=0) for batch in split(min(25, flat.shape[1]))]
    scale = np.mean(spreads, axis=0) + 1e-30
    return np.array([np.std(each, axis=0) for each in (means, spreads, batches)]) / scale
