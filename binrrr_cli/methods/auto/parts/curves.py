"""The paper's prior on the features of the kernel exp(-distance): optima, steps, interactions."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from binrrr_cli.core.problem import Problem
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats
from binrrr_cli.methods.auto.features.distance import Distance
from binrrr_cli.methods.auto.features.kernel import Kernel, similarities
from binrrr_cli.methods.auto.features.landmarks import scattered
from binrrr_cli.methods.auto.part import Part, Setting, View
from binrrr_cli.methods.auto.parts.trees import Trees
from binrrr_cli.methods.gaussian import summary
from binrrr_cli.methods.gaussian.posterior import Posterior, Size
from binrrr_cli.methods.gaussian.regression import Regression

_MOST_LANDMARKS, _FEWEST_LANDMARKS = 1000, 300  # a fit costs their cube, and
_WORK = 1.2e9  # their square for each row
_TRIAL_ROWS = 20_000  # more would not change a part's weight
_SEARCH_ROWS, _SEARCH_LANDMARKS = 4000, 250  # enough to weigh the covariates, and the parts
# Made-up landmarks that carry an exact fit: so many for each row, but past a number only a few.
_STORED_PER_ROW, _ENOUGH_STORED, _LEAST_PER_ROW = 8, 800, 1.2
_FIRST_VARIANCE = 4.0  # of a score
_ADAPTING_ROUNDS, _LAST_ROUNDS, _TRIAL_ROUNDS = (4, 3, 3), 4, 6  # more rounds overfit the evidence
_MOST_LEARNED_RESPONSES = 256  # beyond this, the prior's covariance is learned over the features
_LOST_SHARE = 0.7  # of a left-out row's variance, beyond a training row's, that a new row lacks


@dataclass(frozen=True)
class Curves(Part):
    name: ClassVar = "curves"
    stored: ClassVar = {
        "distance": "distance",
        "landmarks": "float[landmarks, columns]",
        "usual_length": "float",
        "posterior": "posterior",
    }
    usual_weight: ClassVar = 0.8
    price: ClassVar = 0.001

    distance: Distance
    landmarks: Floats  # their places; the posterior's features are the similarities to them
    usual_length: float  # squared, of a training row's features, with its noise
    posterior: Posterior

    @classmethod
    def suits(cls, problem: Problem) -> bool:
        rows, responses = problem.rows, problem.responses
        placed = any(rows.lasting) or rows.coordinates is not None
        informed = placed or bool(responses.kernels) or responses.grades is not None
        # Past the rows that its search sees, trees do better in a tenth of the time.
        replaced = len(rows) > _SEARCH_ROWS and not informed and Trees.suits(problem)
        return not (rows.is_sparse or replaced)

    @classmethod
    def learn(cls, problem: Problem, setting: Setting) -> Self:
        if setting.is_trial and len(problem.rows) > _TRIAL_ROWS:
            problem = problem.take(np.arange(_TRIAL_ROWS))
        n, distance = len(problem.rows), Distance.learn(problem.X, problem.Y)
        places = distance.place(problem.X)
        sample = problem if n <= _SEARCH_ROWS else problem.take(np.arange(_SEARCH_ROWS))
        kernel = Kernel.on(distance, places[:_SEARCH_LANDMARKS])
        fit, rounds = _regression(sample, len(kernel.landmarks)), _TRIAL_ROUNDS
        if not setting.is_trial:
            # Where the prior is learned over the features, it reshapes the kernel itself.
            rounds = _LAST_ROUNDS + (0 if fit.by_response else sum(_ADAPTING_ROUNDS))
            for adapting in _ADAPTING_ROUNDS if fit.by_response else ():
                kernel = _adapted(kernel, places[:_SEARCH_ROWS], fit, adapting)
            if n > _SEARCH_LANDMARKS:
                kernel, searched = _enlarged(kernel, places, setting.rng), kernel
                fit.carry_over(kernel.projection(searched))
        if sample is not problem:
            fit, rounds = _regression(problem, len(kernel.landmarks)), rounds + _LAST_ROUNDS
        fit.use(kernel.features(places))
        fit.improve(rounds)
        if setting.is_trial:
            features = kernel.features(places[:_SEARCH_ROWS:2])
            posterior = summary.posterior(fit, kernel.whitener, None)
            length = float(np.vecdot(features, features).mean()) + posterior.row_noise
            return cls(distance, kernel.landmarks, length, posterior)
        return cls._for_storing(fit, kernel, places, setting.rng)

    @classmethod
    def _for_storing(
        cls, fit: Regression, kernel: Kernel, places: Floats, rng: np.random.Generator
    ) -> Self:
        """On made-up landmarks, and with its variance in no more directions than half the rows."""
        n, to_features, distance = len(places), kernel.whitener, kernel.distance
        if n <= _MOST_LANDMARKS:
            count = int(np.clip(_ENOUGH_STORED, _LEAST_PER_ROW * n, _STORED_PER_ROW * n))
            exact, kernel = (
                kernel,
                Kernel.on(distance, scattered(places, count, rng, distance.embed)),
            )
            to_features = kernel.interpolation(exact, places)
        posterior = summary.posterior(fit, to_features, n // 2)
        # What that leaves out of the variance is put back, as a constant.
        some = fit.rows.take(slice(_SEARCH_LANDMARKS))
        table = similarities(distance.embed(places[: len(some)]), kernel.waves)
        length = posterior.usual_length(table, some) + posterior.row_noise
        stored = posterior.view(table, length, some)[1].spread.mean(axis=0)
        lost = np.maximum(summary.left_out_spread(fit).mean(axis=0) - stored, 0)
        posterior.uncertainty[-1] += _LOST_SHARE * lost
        return cls(distance, kernel.landmarks, length, posterior, **summary.left_out(fit))

    def view(self, rows: Rows) -> View:
        waves = self.distance.embed(self.distance.place(rows.X, rows.precision))
        return View(*self.posterior.view(similarities(waves, self._waves), self.usual_length, rows))

    @cached_property
    def _waves(self) -> Floats:
        return self.distance.embed(self.landmarks.astype(float))

    def random_effects(self) -> Mapping[int | None, Size]:
        return self.posterior.sizes()

    @property
    def switched(self) -> float | None:
        return self.posterior.switched if self.posterior.switches_show else None


def _regression(problem: Problem, width: int) -> Regression:
    by_response = problem.Y.shape[1] <= max(width, _MOST_LEARNED_RESPONSES)
    # Without noise of a row's own, whatever its responses share would be drawn as sharp curves.
    return Regression(
        problem,
        width,
        _FIRST_VARIANCE,
        by_response=by_response,
        switching=True,
        row_noise=True,
        common=True,
    )


def _enlarged(kernel: Kernel, places: Floats, rng: np.random.Generator) -> Kernel:
    """On all the rows, which is exact, or else on made-up landmarks."""
    if len(places) > _MOST_LANDMARKS:
        count = int(np.clip((_WORK / len(places)) ** 0.5, _FEWEST_LANDMARKS, _MOST_LANDMARKS))
        places = scattered(places, count, rng, kernel.distance.embed)
    return Kernel.on(kernel.distance, places)


def _adapted(kernel: Kernel, places: Floats, fit: Regression, rounds: int) -> Kernel:
    features = kernel.features(places)
    fit.use(features.copy())
    fit.improve(rounds)
    return kernel.adapted(places, features, *fit.feature_evidence())
