"""What the size of a yes says about its score (docs/model.md, eq. 20).

Each yes gets up to two further labels: is it above the median of those that passed the step
before? Each is logistic in γ·score, with one learned γ, which is 0 where sizes tell nothing.
"""

import numpy as np

from binrrr_cli.core.links import logistic, logit
from binrrr_cli.core.types import AnyFloats, Floats, Ints
from binrrr_cli.methods.gaussian.cells import Cells

_STEPS = 2  # a third split gains nothing on real counts
_WEIGHT = (
    0.5  # of a further label: the size of a yes follows its score less closely than eq. 20 says
)
_LEAST_GRADED = 4  # yeses that a step splits
_SLOPE_PRECISION = 10.0  # of γ's prior about 0: a few labels cannot make it large
_LARGEST_SLOPE = 1.0  # a size says no more of the score than a yes or no does


class Grades:
    def __init__(self, cells: Ints, responses: Ints, sizes: Floats) -> None:
        """Of the yeses: their rising places among all cells, and their responses and sizes."""
        self._cells, self.slope = cells, 0.0
        members, labels, steps, count = [], [], [], 0
        order = np.lexsort((sizes, responses))
        for passed in np.split(order, np.flatnonzero(np.diff(responses[order])) + 1):
            for _ in range(_STEPS):
                if len(passed) < _LEAST_GRADED or (own := sizes[passed])[0] == own[-1]:
                    break
                median = own[(len(own) - 1) // 2]
                above = own > median if median < own[-1] else own >= median
                members.append(passed)
                labels.append(above)
                steps.append(np.full(len(passed), count))
                passed, count = passed[above], count + 1
        self._members, self._labels, self._steps = (
            np.concatenate([np.zeros(0, int), *each]) for each in (members, labels, steps)
        )
        self._counts = np.bincount(self._steps)
        self._cuts = logit(np.bincount(self._steps, self._labels) / self._counts)[self._steps]

    @classmethod
    def of(cls, cells: Cells, grades: AnyFloats | None) -> Grades | None:
        if grades is None:
            return None
        yeses = np.flatnonzero(cells.labels > 0)
        rows, columns = cells.places(yeses)
        return cls(yeses, columns, np.asarray(grades[rows, columns])) if len(yeses) else None

    def __bool__(self) -> bool:
        return bool(len(self._members))

    def add(self, mean: Floats, variance: Floats, gradient: Floats, information: Floats) -> None:
        """To each yes's g and I, in place, given its cavity's `mean` and `variance`."""
        at = self._cells
        own_gradient, own_information, variance = (
            each.ravel()[at] for each in (gradient, information, variance)
        )
        left = 1 - own_information * variance
        # The belief about each score once its yes is known.
        mean, variance = mean.ravel()[at] + variance * own_gradient, variance * left
        pull, told = self.terms(mean, variance)
        gradient.ravel()[at] = own_gradient + left * pull / (1 + told * variance / 2)
        information.ravel()[at] = own_information + left**2 * told / (1 + told * variance)

    def terms(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The slope and the curvature that each yes's further labels add, at this belief."""
        scores = mean[self._members]
        scores = scores - (np.bincount(self._steps, scores) / self._counts)[self._steps]
        moderation = 1 / np.sqrt(1 + np.pi / 8 * self.slope**2 * variance[self._members])
        slopes = self.slope * moderation
        above = logistic(self._cuts + slopes * scores)
        misses, weights = self._labels - above, above * (1 - above)
        self._slope_terms = misses @ (moderation * scores), weights @ (moderation * scores) ** 2
        pull, told = (
            np.bincount(self._members, each, len(mean))
            for each in (_WEIGHT * misses * slopes, _WEIGHT * weights * slopes**2)
        )
        return pull, told

    def learn_slope(self) -> None:
        gradient, information = self._slope_terms
        step = (gradient - _SLOPE_PRECISION * self.slope) / (information + _SLOPE_PRECISION)
        self.slope = float(np.clip(self.slope + step, 0, _LARGEST_SLOPE))
