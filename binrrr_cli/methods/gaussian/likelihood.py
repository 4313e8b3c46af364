"""What each observed cell says about its score, as a Gaussian term (docs/model.md, eqs. 1 to 4).

Each cell is weighed against its cavity, the belief about its score that all other cells give
(expectation propagation). A variational bound would shrink weak factors to nothing, and could not
tell a switched label from one that the fit has merely bent to.
"""

from collections.abc import Iterator

import numpy as np

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.links import logistic
from binrrr_cli.core.types import Floats
from binrrr_cli.methods.gaussian.cells import Cells
from binrrr_cli.methods.gaussian.grades import Grades

_LEAST_CAVITY_SHARE = 0.25  # of a score's precision; approximate variances can leave less
_LARGEST_MARGIN = 20  # beyond this, 1 - logistic is lost in float32
_CACHED_CELLS = 2**15  # at a time, which stay in the cache
_LEAST_SWITCHED = 1e-4  # below this, ε is 0 and its terms are no longer computed
_MOST_SWITCHED = 0.3  # towards ½, ε and the size of the scores cannot be told apart


def moderation(variance: Floats) -> Floats:
    """κ(v) of eq. 2: the mean of logistic(N(μ, v)) is close to logistic(κ(v)·μ)."""
    return 1 / np.sqrt(1 + np.pi / 8 * variance)


def cavity_variance(variance: Floats, own_precision: Floats) -> Floats:
    """v/(1 - w·v), eq. 3."""
    return variance / np.maximum(1 - own_precision * variance, _LEAST_CAVITY_SHARE)


def switch(probabilities: Floats, share: Floats | float) -> Floats:
    """ε + (1 - 2ε)·P, eq. 1."""
    return share + (1 - 2 * share) * probabilities


def mean_probability(mean: Floats, variance: Floats, switched: float = 0.0) -> Floats:
    return switch(logistic((mean * moderation(variance)).astype(float)), switched)


def mean_logit(mean: Floats, variance: Floats, switched: float = 0.0) -> Floats:
    """The logit of `mean_probability`."""
    scores = mean * moderation(variance)
    if not switched:
        return scores
    yes = switch(logistic(scores), switched)
    return np.log(yes / (1 - yes))


class Likelihood:
    """The slope r (`residuals`) and the curvature w of each cell's Gaussian term."""

    def __init__(self, cells: Cells, switched: float = 0.0, grades: Grades | None = None) -> None:
        self.cells, self.grades = cells, grades
        self.switched = switched
        self.gap_variances: Floats | None = None  # that filled covariates add to each score
        self.residuals = np.zeros_like(cells.labels)
        self.curvatures = np.zeros_like(cells.labels)
        self._switch_slope = self._switch_information = 0.0

    def update(self, mean: Floats, variance: Floats) -> None:
        self._switch_slope = self._switch_information = 0.0
        for part in self._blocks(mean):
            self._update(part, mean[part], variance[part])

    def learn_switched(self) -> None:
        """A Newton step in ε on the likelihood of each cell under its cavity."""
        if self.switched and self._switch_information:
            # A prior of 1/ε: weak scores can trade ε against their scale, and then 0 is the answer.
            step = (self._switch_slope - 1 / self.switched) / self._switch_information
            share = min(max(self.switched + step, self.switched / 3), 2 * self.switched)
            self.switched = min(share, _MOST_SWITCHED) if share > _LEAST_SWITCHED else 0.0

    def _blocks(self, mean: Floats) -> Iterator[slice]:
        return blocks(len(mean), mean[:1].size, mean.size if self.grades else _CACHED_CELLS)

    def _update(self, part: slice, mean: Floats, variance: Floats) -> None:
        cavity = cavity_variance(variance, self.curvatures[part])
        unknown = cavity if self.gap_variances is None else cavity + self.gap_variances[part]
        slope = self.cells.labels[part] * moderation(unknown)
        mean = mean - cavity * self.residuals[part]
        gradient, information = self._derivatives(slope, slope * mean)
        if self.grades:
            self.grades.add(mean, cavity, gradient, information)
        self._settle(part, cavity, gradient, information)

    def _derivatives(self, slope: Floats, margin: Floats) -> tuple[Floats, Floats]:
        """g and I of eq. 4: the slope of log P(label) in the cavity's mean, and its information."""
        odds = np.exp(-np.minimum(np.maximum(margin, -_LARGEST_MARGIN), _LARGEST_MARGIN))
        right = 1 / (1 + odds)
        wrong = odds * right
        if not self.switched:
            gradient = slope * wrong
            return gradient, gradient * slope * right
        rise = slope * (1 - 2 * self.switched) * right * wrong
        likelihood = switch(right, self.switched)
        by_switched = (wrong - right) / likelihood
        self._switch_slope += float(by_switched.sum())
        self._switch_information += float(np.vdot(by_switched, by_switched))
        gradient = rise / likelihood
        return gradient, gradient * rise / switch(wrong, self.switched)

    def _settle(self, part: slice, cavity: Floats, gradient: Floats, information: Floats) -> None:
        """Eq. 4. The cavity's mean depends on r in turn: one Newton step settles the two."""
        curvatures = information / (1 - information * cavity)
        self.residuals[part] = gradient + curvatures * cavity * (gradient - self.residuals[part])
        self.curvatures[part] = curvatures


class BilinearLikelihood(Likelihood):
    """For scores z·L whose two sides are both unknown (eq. 16)."""

    def __init__(self, cells: Cells, grades: Grades | None = None) -> None:
        super().__init__(cells, grades=grades)
        # Minus the derivative of r in the score, as expected (I) and as observed.
        self.expected = np.zeros_like(cells.labels)
        self.observed = np.zeros_like(cells.labels)

    def update_products(self, mean: Floats, variance: Floats, both: Floats) -> None:
        """`both` is the term var(z)·var(L) of the variance, which no one cell can reduce."""
        for part in self._blocks(mean):
            cavity = cavity_variance(variance[part], self.curvatures[part])
            slope = self.cells.labels[part] * moderation(cavity + both[part])
            centre = mean[part] - cavity * self.residuals[part]
            gradient, information = self._derivatives(slope, slope * centre)
            if self.grades:
                self.grades.add(centre, cavity + both[part], gradient, information)
            observed = gradient * (gradient + np.pi / 8 * slope * slope * centre)
            self.expected[part] = information
            self.observed[part] = observed / (1 - information * cavity)
            self._settle(part, cavity, gradient, information)
