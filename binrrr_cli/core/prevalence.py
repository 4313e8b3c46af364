"""The baseline that ignores the covariates: each response's training rate."""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.links import logit
from binrrr_cli.core.types import AnyLabels, Floats, PointFit, Problem


@dataclass(frozen=True)
class Settings:
    pass


def rates(Y: AnyLabels) -> Floats:
    """Half a case of each class is added, so that no rate is 0 or 1."""
    return np.asarray(((Y > 0).sum(axis=0) + 0.5) / ((Y != 0).sum(axis=0) + 1))


def fit(problem: Problem, settings: Settings, rng: np.random.Generator) -> PointFit:
    return PointFit(logit(rates(problem.Y)), np.zeros((problem.X.shape[1], problem.Y.shape[1])))
