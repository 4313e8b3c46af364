"""The paper's methods: the mean of a Gibbs posterior, under a study's protocol or on users' data."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from binrrr_cli.core import mrrr
from binrrr_cli.core.chain import Chain, Target
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Fit, PointFit, Problem

_ITERATIONS = {"published": 15_000, "corrected": 30_000}
_BURN_IN = 1_000
_MALA_ACCEPTANCE = 0.5
_LMC_SHARE = 0.1  # of the tuned MALA step


@dataclass(frozen=True)
class Settings:
    """A value left at None takes its protocol's default. No protocol means a user's own data."""

    sampler: Literal["LMC", "MALA", "HMC"] = "MALA"
    loss: str = "hinge"
    protocol: mrrr.Protocol | None = None
    iterations: int | None = None
    burn_in: int | None = None
    weight: float | None = None
    tau: float | None = None

    def __post_init__(self) -> None:
        for name, value in ("weight", self.weight), ("tau", self.tau):
            if value is not None and not 1e-8 <= value <= 1e8:
                raise InputError(f"{name} must be a number from 1e-8 to 1e8, not {value}")
        if self.burn_in is not None and self.burn_in < 0:
            raise InputError(f"burn_in must be 0 or more, not {self.burn_in}")
        burn_in, iterations = self.lengths
        if burn_in >= iterations:
            raise InputError(f"burn_in ({burn_in}) must be below iterations ({iterations})")

    @property
    def lengths(self) -> tuple[int, int]:
        """The burn-in, and the most transitions of a chain, burn-in included."""
        most = _ITERATIONS[self.protocol or "corrected"]
        return (
            _BURN_IN if self.burn_in is None else self.burn_in,
            most if self.iterations is None else self.iterations,
        )


def _follow_protocol(problem: Problem, settings: Settings, rng: np.random.Generator) -> PointFit:
    start = mrrr.fit(problem, mrrr.Settings(settings.protocol), rng)
    published, adjusted = settings.protocol == "published", settings.sampler == "MALA"
    weight, tau = settings.weight or 1.0, settings.tau or 1.0
    target = Target(problem.X, problem.Y, settings.loss, weight, tau, False, -1 if published else 1)
    burn_in, iterations = settings.lengths
    chain = Chain(target, start.slopes, math.prod(target.shape) ** (-1.7 if published else -1), rng)
    if not published:
        chain.tune(burn_in, _MALA_ACCEPTANCE)
    if not adjusted:
        chain.adjusted = False
        chain.step *= len(problem.X) ** -2 if published else _LMC_SHARE
    if published and burn_in:
        chain.run(burn_in)
    kept = chain.run(iterations - burn_in)
    kept.check()
    facts = {"acceptance": kept.acceptance, "step": chain.step}
    return PointFit(np.zeros(target.shape[1]), kept.mean, facts)


def fit(problem: Problem, settings: Settings, rng: np.random.Generator) -> Fit:
    return _follow_protocol(problem, settings, rng)


def prepare() -> None:
    """Compile the kernels, or load them from the cache."""
    mrrr.prepare()
    target = Target(np.ones((1, 1)), np.ones((1, 1), np.int8), "hinge")
    Chain(target, np.zeros((1, 1)), 1.0, np.random.default_rng(0)).run(1)
