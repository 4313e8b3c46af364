"""A baseline for `evaluate`: one forest of scikit-learn's extra trees for all the responses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from sklearn.ensemble import ExtraTreesRegressor

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.fit import Fit
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import rates
from binrrr_cli.core.types import AnyLabels, Floats
from binrrr_cli.methods.baselines import prevalence
from binrrr_cli.stats.scaling import Scaling


@dataclass(frozen=True)
class Settings:
    trees: int = 200

    def __post_init__(self) -> None:
        if not 1 <= self.trees <= 10_000:
            raise InputError(f"extratrees: trees must be from 1 to 10,000, not {self.trees}")


@dataclass(frozen=True)
class ForestFit(Fit):
    """It holds scikit-learn's own objects, so no model file can store it."""

    forest: Any
    scaling: Scaling
    rates: Floats
    spreads: Floats
    rows: int

    def probabilities(self, X: Floats, given: AnyLabels | None = None) -> Floats:
        residuals = self.forest.predict(self.scaling.apply(X)).reshape(len(X), -1)
        shares = np.clip(self.rates + self.spreads * residuals, 0, 1)
        return (self.rows * shares + 0.5) / (self.rows + 1)


def fit(problem: Problem, settings: Settings, rng: np.random.Generator) -> Fit:
    X, Y = problem.X, problem.Y
    if not X.shape[1]:
        return prevalence.fit(problem, prevalence.Settings(), rng)
    scaling, rate = Scaling.learn(X), rates(Y)
    spreads = np.sqrt(rate * (1 - rate) + 0.01)
    residuals = np.where(Y != 0, ((Y > 0) - rate) / spreads, 0)
    forest = ExtraTreesRegressor(
        settings.trees, min_samples_leaf=2, max_features=0.5, random_state=rng.integers(2**32)
    )
    forest.fit(scaling.apply(X), residuals if Y.shape[1] > 1 else residuals[:, 0])
    return ForestFit(forest, scaling, rate, spreads, len(X))
