"""The parts that predict from covariates, and the scores that they give together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.auto import blend
from binrrr_cli.core.auto.cells import Cells
from binrrr_cli.core.auto.curves import Curves
from binrrr_cli.core.auto.gaussian import Posterior, Without
from binrrr_cli.core.auto.linear import Linear
from binrrr_cli.core.auto.neighbours import Neighbours
from binrrr_cli.core.auto.sites import mean_probability
from binrrr_cli.core.links import logit
from binrrr_cli.core.prevalence import rates
from binrrr_cli.core.types import Floats, Ints, Problem


@dataclass(frozen=True)
class Effort:
    linear_rounds: tuple[int, ...]
    curved_rounds: tuple[int, ...]


@dataclass(frozen=True)
class Views:
    """Each part's logits for some rows, and the posterior of the parts that have one."""

    logits: dict[int, Floats]
    moments: dict[int, tuple[Floats, Floats]]


@dataclass(frozen=True)
class Parts:
    rates: Floats
    linear: Linear
    curves: Curves | None
    neighbours: Neighbours | None

    @classmethod
    def learn(cls, problem: Problem, weights: Floats, effort: Effort) -> Parts:
        """The linear part, and those others that have weight."""
        X, Y, cells = problem.X, problem.Y, Cells.of(problem.Y)
        linear = Linear.learn(X, cells, effort.linear_rounds)
        curves = neighbours = None
        if weights[blend.CURVED : blend.PARTS].any() and np.ptp(X, axis=0).any():
            curves = Curves.learn(X, Y, cells, effort.curved_rounds)
            if weights[blend.NEIGHBOURS].any():
                neighbours = Neighbours.learn(curves.kernel.metric, X, Y)
        return cls(rates(Y), linear, curves, neighbours)

    def posterior(self, part: int) -> Posterior:
        return (
            self.curves.posterior if self.curves and part == blend.CURVED else self.linear.posterior
        )

    def blocks(self, count: int) -> list[slice]:
        width = len(self.rates) + len(self.linear.scaling.factor) + 600 * bool(self.curves)
        return list(blocks(count, width, 2**22))

    def views(
        self,
        X: Floats,
        dtype: type = np.float32,
        origins: Ints | None = None,
        without: Without | None = None,
    ) -> Views:
        """`origins` gives each row's place among the training rows, or -1."""
        moments = {blend.LINEAR: self.linear.moments(X, dtype, without)}
        switched = self.linear.posterior.switched
        logits = {blend.LINEAR: logit(mean_probability(*moments[blend.LINEAR], switched))}
        if self.curves:
            places = self.curves.kernel.metric.place(X, dtype)
            moments[blend.CURVED] = self.curves.moments(places, origins, without)
            logits[blend.CURVED] = logit(mean_probability(*moments[blend.CURVED]))
            if self.neighbours:
                near = self.neighbours.scores(places, self.rates, origins)
                logits.update(enumerate(near, blend.NEIGHBOURS.start))
        return Views(logits, moments)
