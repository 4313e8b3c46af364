"""One Markov chain on the Gibbs posterior: its buffers, its step size and its health."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from binrrr_cli.core import kernels
from binrrr_cli.core.errors import FitError, InputError
from binrrr_cli.core.simd import aligned, lanes, padded, round_up
from binrrr_cli.core.types import Floats, Labels, Problem

_BLOCK_ROWS = 128
_LANES = 16
_MOST_PASS_COST = 500_000_000
_LONGEST_CALL = 2_000  # transitions; keeps memory flat and lets Ctrl-C through
# An unadjusted chain whose moves Metropolis would accept less often than this has left its target.
_LEAST_STABLE_ACCEPTANCE = 0.01


def refuse_large(problem: Problem, name: str) -> None:
    """These methods pass over the data tens of thousands of times."""
    (n, p), q = problem.X.shape, problem.Y.shape[1]
    if (work := pass_cost(n, p, q)) > _MOST_PASS_COST:
        raise InputError(
            f"{n:,} rows, {p:,} covariates and {q:,} responses are too many for {name}: one pass "
            f"takes {work:.1e} operations, and the limit is {_MOST_PASS_COST:.0e}; "
            "use --method auto or linear"
        )


def pass_cost(n: int, p: int, q: int) -> int:
    """Multiplications in one gradient, roughly: the two products, the loss and the prior."""
    return q * n * (2 * p + 48) + 4 * p * q * min(p, q)


def blocked(X: Floats, Y: Labels, loss: str, weight: float, dtype: DTypeLike) -> kernels.Likelihood:
    """The data laid out for the kernels."""
    (n, columns), q = X.shape, Y.shape[1]
    count = -(-n // _BLOCK_ROWS)
    rows = -(-n // count)
    scores = padded(q, rows, dtype)
    by_row = aligned((count, rows, round_up(columns, lanes(scores))), dtype)
    by_column = aligned((count, columns, scores.shape[1]), dtype)
    labels = aligned((count, *scores.shape), np.int8)
    for block in range(count):
        x, y = X[block * rows : (block + 1) * rows], Y[block * rows : (block + 1) * rows]
        by_row[block, : len(x), :columns] = x
        by_column[block, :, : len(x)] = x.T
        labels[block, :q, : len(y)] = y.T
    code = kernels.LOSSES.index(loss)
    return kernels.Likelihood(by_row, by_column, labels, scores, code, float(weight))


def with_ones(X: Floats) -> Floats:
    return np.column_stack([X, np.ones(len(X))])


@dataclass(frozen=True)
class Target:
    """exp(-weight · summed loss) · prior. Coefficients are (p, q), or (p + 1, q) with the
    intercepts in the last row."""

    X: Floats
    Y: Labels
    loss: str
    weight: float = 1.0
    tau: float = 1.0
    intercept: bool = False
    drift_sign: float = 1.0

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape[1] + self.intercept, self.Y.shape[1]

    @property
    def dtype(self) -> DTypeLike:
        """float32 only for covariates near standard units, whose scores lose no digits."""
        size = np.abs(self.X).mean(axis=0).max(initial=0.0)
        return np.float32 if size < 10 and self.weight <= 100 and self.tau > 1e-3 else np.float64


@dataclass(frozen=True)
class Stretch:
    """Consecutive transitions of a chain."""

    mean: Floats
    draws: Floats
    acceptance: float  # the share of proposals taken
    chance: float  # their mean Metropolis probability, which is NaN if any was not finite

    def check(self) -> None:
        if self.acceptance == 1 and self.chance >= _LEAST_STABLE_ACCEPTANCE:
            return
        if np.isnan(self.chance) or self.acceptance == 1:
            reason = "diverged"
        elif self.acceptance == 0:
            reason = "accepted no proposal"
        else:
            return
        raise FitError(
            f"the chain {reason}: its step is too long for this posterior; "
            "rescale the covariates, or try a smaller weight or a larger tau"
        )


class Chain:
    """`step` is the Langevin step. `leapfrogs` is the mean number in a transition: 1 for MALA,
    and for LMC, which is not `adjusted`."""

    def __init__(
        self, target: Target, start: Floats, step: float, rng: np.random.Generator
    ) -> None:
        self.step, self.leapfrogs, self.adjusted = step, 1, True
        self._rng, self._shape = rng, target.shape
        dtype, X = target.dtype, with_ones(target.X) if target.intercept else target.X
        self._likelihood = blocked(X, target.Y, target.loss, target.weight, dtype)
        self._prior = _prior(target, dtype)
        bits = aligned((4, _LANES), np.uint32)
        bits[:] = rng.integers(1, 2**32, bits.shape)
        columns, q = target.shape
        buffers = {name: padded(q, columns, dtype) for name in kernels.State._fields}
        visited, noise = padded(q, columns, np.float64), padded(q, columns, np.float32)
        self._state = kernels.State(**{**buffers, "bits": bits, "visited": visited, "noise": noise})
        # Views, in the shape of the coefficients.
        self.position, self.scales = self._view(self._state.position), self._view(buffers["scales"])
        self.position[:], self.scales[:] = start, 1.0

    def _view(self, buffer: Floats) -> Floats:
        columns, q = self._shape
        return buffer[..., :q, :columns].swapaxes(-1, -2)

    def density_and_drift(self) -> tuple[float, Floats]:
        """The log-density at `position`, up to a constant, and the gradient that drives moves."""
        density, _, _ = self._advance(0, self._draw_buffer(0))
        return density, self._view(self._state.gradient).copy()

    def _draw_buffer(self, count: int) -> Floats:
        position = self._state.position
        return np.empty((count, *position.shape), position.dtype)

    def _advance(self, count: int, draws: Floats) -> tuple[float, Floats, Floats]:
        # Random lengths keep a trajectory from returning to its start in some direction.
        spread = self.leapfrogs // 2
        leapfrogs = self._rng.integers(self.leapfrogs - spread, self.leapfrogs + spread + 1, count)
        thresholds = (
            -self._rng.exponential(size=count) if self.adjusted else np.full(count, -np.inf)
        )
        ratios = np.empty(count)
        density = kernels.advance(
            self._likelihood, self._prior, self._state, self.step, leapfrogs, thresholds, ratios, draws
        )  # fmt: skip
        return density, ratios, thresholds

    def run(self, count: int, thinning: int | None = None) -> Stretch:
        """Make `count` transitions. With `thinning`, which divides it, keep every such draw."""
        self._state.visited[:] = 0
        every = thinning or count + 1
        draws = self._draw_buffer(count // every)
        longest = round_up(_LONGEST_CALL // self.leapfrogs, thinning or 1)
        accepted, chance = 0, 0.0
        for done in range(0, count, longest):
            size = min(longest, count - done)
            _, ratios, thresholds = self._advance(
                size, draws[done // every : (done + size) // every]
            )
            accepted += int(np.count_nonzero(ratios > thresholds))
            # Metropolis simply rejects a proposal that is not finite; LMC has no such guard.
            ratios[~np.isfinite(ratios)] = -np.inf if self.adjusted else np.nan
            chance += np.exp(np.minimum(ratios, 0)).sum()
        mean = self._view(self._state.visited) / count
        return Stretch(mean, self._view(draws), accepted / count, chance / count)

    def tune(self, count: int, acceptance: float, batch: int = 10) -> Floats:
        """Make `count` transitions while steering the step to that acceptance rate.

        Returns the position after each batch.
        """
        sizes = np.diff([*range(0, count, batch), count])
        positions, crossings, last_miss = np.empty((len(sizes), *self._shape)), 0, 0.0
        for index, size in enumerate(sizes):
            miss = self.run(size).chance - acceptance
            # Kesten's rule: the gain falls only as the rate starts to straddle its aim.
            crossings, last_miss = crossings + (miss * last_miss < 0), miss
            self.step *= float(np.exp(2 * miss / (1 + crossings) ** 0.6))
            positions[index] = self.position
        return positions


def _prior(target: Target, dtype: DTypeLike) -> kernels.Prior:
    p, q = target.X.shape[1], target.Y.shape[1]
    short = min(p, q)
    gram, identity, line = (padded(short, short, np.float64) for _ in range(3))
    np.fill_diagonal(identity, 1.0)
    tall = padded(max(p, q), short, np.float64)
    inverse = padded(short, q if q <= p else p + target.intercept, dtype)
    tau, sign = float(target.tau), float(target.drift_sign)
    return kernels.Prior(p, q, target.intercept, tau, sign, tall, gram, identity, line, inverse)
