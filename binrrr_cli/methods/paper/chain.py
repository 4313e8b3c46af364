"""One Markov chain on the Gibbs posterior: its buffers, its step size and its health."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from binrrr_cli.core.errors import FitError
from binrrr_cli.core.types import Floats
from binrrr_cli.methods.paper.target import Target
from binrrr_cli.methods.paper.vector import kernels
from binrrr_cli.methods.paper.vector.simd import aligned, padded, round_up

_MALA_ACCEPTANCE = 0.5
_LMC_SHARE = 0.1  # of the tuned MALA step
_TUNING_BATCH = 10
_BLUR = 1.0  # over how many leapfrogs' worth of margin HMC's gradient turns a corner
_DRAWS_IN_A_CALL = 100
_LONGEST_CALL = 2_000  # gradients; keeps memory flat and lets Ctrl-C through
_LEAST_STABLE_CHANCE = 0.01


@dataclass(frozen=True)
class Stretch:
    """Consecutive transitions of a chain."""

    length: int
    mean: Floats
    acceptance: float  # the share of proposals taken
    chance: float  # their mean Metropolis probability; for LMC, the mean of exp(-|log ratio|)

    def check(self, adjusted: bool) -> None:
        if not adjusted and (self.acceptance < 1 or self.chance < _LEAST_STABLE_CHANCE):
            reason = "diverged"
        elif self.acceptance == 0:
            reason = "accepted no proposal"
        else:
            return
        raise FitError(
            f"the chain {reason}: its step is too long for this posterior; "
            "rescale the covariates, or try a smaller weight or a larger tau"
        )


@dataclass(frozen=True)
class Axes:
    """Moves are covariates @ (scales ∘ Z) @ responsesᵀ, for orthogonal bases; None is I."""

    scales: Floats
    covariates: Floats | None = None
    responses: Floats | None = None

    def onto(self, coefficients: Floats) -> Floats:
        if self.covariates is not None:
            coefficients = self.covariates.T @ coefficients
        return coefficients if self.responses is None else coefficients @ self.responses

    def back(self, coordinates: Floats) -> Floats:
        if self.covariates is not None:
            coordinates = self.covariates @ coordinates
        return coordinates if self.responses is None else coordinates @ self.responses.T


def _with_transpose(basis: Floats | None, dtype: DTypeLike) -> tuple[Floats, Floats]:
    size = 0 if basis is None else len(basis)
    forward, backward = padded(size, size, dtype), padded(size, size, dtype)
    if basis is not None:
        forward[:size, :size], backward[:size, :size] = basis, basis.T
    return forward, backward


class StepTuner:
    """Robbins-Monro on the log of the step, towards an acceptance rate."""

    def __init__(self, step: float, aim: float) -> None:
        self.step, self._aim, self._crossings, self._last_miss = step, aim, 0, 0.0

    def update(self, chance: float) -> None:
        miss = chance - self._aim
        # Kesten's rule: the gain falls only as the rate starts to straddle its aim.
        self._crossings += miss * self._last_miss < 0
        self._last_miss = miss
        self.step *= float(np.exp(2 * miss / (1 + self._crossings) ** 0.6))


class Chain:
    """`step` is the Langevin step. `leapfrogs` is the mean number in a transition: 1 for MALA,
    and for LMC, which is not `adjusted`."""

    def __init__(
        self, target: Target, start: Floats, step: float, rng: np.random.Generator
    ) -> None:
        self.step, self.leapfrogs, self.adjusted = step, 1, True
        self._rng, self._target = rng, target
        self._likelihood, self._prior = target.lay_out()
        (columns, q), dtype = target.shape, self._likelihood.X.dtype
        bits = aligned((4, 16), np.uint32)
        bits[:] = rng.integers(1, 2**32, bits.shape)
        buffers = {name: padded(q, columns, dtype) for name in kernels.State._fields}
        visited, noise = padded(q, columns, np.float64), padded(q, columns, np.float32)
        self._state = kernels.State(**{**buffers, "bits": bits, "visited": visited, "noise": noise})
        self.position = self._view(self._state.position)
        self.position[:] = start
        self.precondition(Axes(np.ones(target.shape)))

    def moved_to(self, target: Target) -> Chain:
        """A chain on a similar target, which starts with all that this one has learned."""
        chain = Chain(target, self.position, self.step, self._rng)
        chain.precondition(self.axes)
        return chain

    def precondition(self, axes: Axes) -> None:
        self.axes, like = axes, self._state.position
        scales, move, half_turned = (aligned(like.shape, like.dtype) for _ in range(3))
        self._view(scales)[:] = axes.scales
        left, left_back = _with_transpose(axes.responses, like.dtype)
        right_back, right = (
            factor[: len(axes.scales)] for factor in _with_transpose(axes.covariates, like.dtype)
        )
        self._metric = kernels.MassMatrix(
            scales, left, right, left_back, right_back, move, half_turned
        )
        design = self._target.design
        turned = design if axes.covariates is None else design @ axes.covariates
        self._margin_speed = float(np.sqrt(((turned**2).mean(axis=0) @ axes.scales**2).mean()))

    def _view(self, buffer: Floats) -> Floats:
        columns, q = self._target.shape
        return buffer[..., :q, :columns].mT

    def _advance(self, count: int, draws: int = 0) -> tuple[float, Floats, Floats, Floats]:
        """The final log-density, the log acceptance ratios, their thresholds, and the draws."""
        # Random lengths keep a trajectory from returning to its start in some direction.
        spread, rng, position = self.leapfrogs // 2, self._rng, self._state.position
        leapfrogs = rng.integers(self.leapfrogs - spread, self.leapfrogs + spread + 1, count)
        thresholds = -rng.exponential(size=count) if self.adjusted else np.full(count, -np.inf)
        ratios, kept = np.empty(count), np.empty((draws, *position.shape), position.dtype)
        blur = _BLUR * self._margin_speed * math.sqrt(2 * self.step) if spread else 0.0
        parts = self._likelihood._replace(blur=blur), self._prior, self._metric, self._state
        density = kernels.advance(*parts, self.step, leapfrogs, thresholds, ratios, kept)
        return density, ratios, thresholds, self._view(kept)

    def log_density(self) -> float:
        """At `position`, up to a constant."""
        return self._advance(0)[0]

    def drift(self) -> Floats:
        """The gradient that drives the moves, as of the last transition or `log_density`."""
        return self.axes.back(self._view(self._state.gradient).copy())

    def chance_of_next(self) -> float:
        """Make one transition, and return its acceptance probability."""
        ratio = self._advance(1)[1][0]
        return 0.0 if math.isnan(ratio) else math.exp(min(ratio, 0))

    def run(self, count: int, thinning: int = 1, draws: Floats | None = None) -> Stretch:
        """Make `count` transitions, and fill `draws` with every `thinning`-th position."""
        self._state.visited[:] = 0
        longest = round_up(_LONGEST_CALL // self.leapfrogs, thinning)
        if draws is not None:
            longest = min(longest, _DRAWS_IN_A_CALL * thinning)
        accepted, chance = 0, 0.0
        for done in range(0, count, longest):
            size = min(longest, count - done)
            wanted = 0 if draws is None else size // thinning
            _, ratios, thresholds, kept = self._advance(size, wanted)
            if draws is not None:
                draws[done // thinning :][:wanted] = kept
            accepted += int(np.count_nonzero(ratios > thresholds))
            if not self.adjusted:  # a wild chain gains energy as often as it loses it
                ratios = -np.abs(ratios)
            chance += np.exp(np.minimum(ratios[~np.isnan(ratios)], 0)).sum()
        mean = self._view(self._state.visited) / count
        return Stretch(count, mean, accepted / count, chance / count)

    def tune_langevin(self, count: int, adjusted: bool) -> None:
        """Tune MALA's step over `count` transitions and freeze it. LMC takes a share of it."""
        self.leapfrogs, tuner = 1, StepTuner(self.step, _MALA_ACCEPTANCE)
        for done in range(0, count, _TUNING_BATCH):
            tuner.update(self.run(min(_TUNING_BATCH, count - done)).chance)
            self.step = tuner.step
        if not adjusted:
            self.adjusted, self.step = False, self.step * _LMC_SHARE
