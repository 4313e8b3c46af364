"""The paper's model, with intercepts and a share of switched labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from binrrr_cli.core.arrays import coarse, principal_axes
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.rows import Rows
from binrrr_cli.methods.auto.part import Part, Setting, View
from binrrr_cli.methods.gaussian import summary
from binrrr_cli.methods.gaussian.groups import modelled
from binrrr_cli.methods.gaussian.posterior import Posterior, Size
from binrrr_cli.methods.gaussian.regression import Regression
from binrrr_cli.stats.scaling import Scaling

MOST_DIMENSIONS = 8000  # the smaller of rows and columns; an eigenproblem of that size is solved
_FIRST_SCORE_VARIANCE = 12.0  # large, since a variance shrinks in fewer rounds than it grows
_ROUNDS, _TRIAL_ROUNDS = (10, 24), (8,)  # the rows are weighed anew between these
_SPATIAL_ROUNDS, _SPATIAL_TRIAL_ROUNDS = (4, 4, 4, 4, 8), (4, 3, 3)  # and the spatial effect's size
_FARTHEST = 1e6  # standard deviations; squares stay finite in float32


@dataclass(frozen=True)
class Linear(Part):
    name: ClassVar = "linear"
    stored: ClassVar = {"scaling": "scaling", "posterior": "posterior"}
    straight: ClassVar = True
    usual_weight: ClassVar = 0.2

    scaling: Scaling
    posterior: Posterior

    @classmethod
    def suits(cls, problem: Problem) -> bool:
        return not problem.rows.is_sparse and min(problem.X.shape) <= MOST_DIMENSIONS

    @classmethod
    def learn(cls, problem: Problem, setting: Setting) -> Self:
        (n, p), q = problem.X.shape, problem.Y.shape[1]
        scaling = Scaling.learn(problem.X)
        features, row_space = scaling.apply(problem.X).astype(np.float32), None
        if p > n and features.any():
            row_space = principal_axes(features, 1e-5)[1]
            features = features @ row_space
        if not p:  # groups or places alone
            features, row_space = np.zeros((n, 1), np.float32), np.zeros((0, 1), np.float32)
        variance = _FIRST_SCORE_VARIANCE / max(int(np.count_nonzero(scaling.factor)), 1)
        width = features.shape[1]
        spatial = 0 if problem.rows.spatial is None else problem.rows.spatial.shape[1]
        vectors = (
            width + spatial + sum(int(codes.max()) + 1 for codes in modelled(problem.rows).values())
        )
        fit = Regression(
            problem,
            width,
            variance,
            by_response=q <= vectors,
            switching=True,
            gaps=problem.rows.gap_variances if row_space is None else None,
        )
        schedule: tuple[int, ...] = _TRIAL_ROUNDS if setting.is_trial else _ROUNDS
        if spatial:
            schedule = _SPATIAL_TRIAL_ROUNDS if setting.is_trial else _SPATIAL_ROUNDS
        for rounds in schedule:
            fit.use(features.copy())
            fit.improve(rounds)
        if fit.temper():
            fit.improve(schedule[-1])
        most = n // 2 if p + spatial >= n - 1 and not setting.is_trial else None
        posterior = summary.posterior(fit, row_space, most)
        if most is not None and posterior.span is not None:
            posterior = replace(
                posterior, slopes=coarse(posterior.slopes), span=coarse(posterior.span)
            )
        return cls(scaling, posterior, **({} if setting.is_trial else summary.left_out(fit)))

    def view(self, rows: Rows) -> View:
        scaled = np.clip(self.scaling.apply(rows.X), -_FARTHEST, _FARTHEST).astype(rows.precision)
        return View(*self.posterior.view(scaled, np.vecdot(scaled, scaled), rows))

    def random_effects(self) -> Mapping[int | None, Size]:
        return self.posterior.sizes()

    @property
    def switched(self) -> float | None:
        return self.posterior.switched if self.posterior.switches_show else None
