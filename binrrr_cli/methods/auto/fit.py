"""A fit of `auto` or `linear`: a blend of parts, and row factors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np

from binrrr_cli.core.fit import Fit, Prediction
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import OWN, as_table
from binrrr_cli.core.rows import UNKNOWN, Rows
from binrrr_cli.core.threads import one_thread
from binrrr_cli.core.types import AnyLabels, Diagnostics, Floats, Ints
from binrrr_cli.methods.auto import pairs
from binrrr_cli.methods.auto.blend.mixture import Blend, Mixture
from binrrr_cli.methods.auto.blend.new_ground import NewGround
from binrrr_cli.methods.auto.factors import Factors
from binrrr_cli.methods.auto.features.space import Space
from binrrr_cli.methods.auto.kin.kinship import UNRELATED, Kinship
from binrrr_cli.methods.auto.kin.unobserved import Kriged, Kriging
from binrrr_cli.methods.auto.prediction import AutoPrediction
from binrrr_cli.methods.gaussian.cells import Cells
from binrrr_cli.stats.novelty import Surroundings

_EXACT_ROWS = (
    4096  # in float32 a row's place in the table moves its sixth digit; longer ones use it
)
_MOST_KRIGED = 2000  # responses; it takes their cube
_KRIGED_ROWS = 1000  # over which each response's mean logit is taken


@dataclass(frozen=True)
class Training:
    """What a fit needs to predict its own rows. No model holds it."""

    places: Ints  # each given row's, in the order in which they were fitted
    rows: Rows
    Y: AnyLabels
    seed: int


@dataclass(frozen=True)
class AutoFit(Fit):
    blend: Blend | None  # None where no covariate varies
    factors: Factors
    space: Space | None = None
    kinship: Kinship | None = None
    new_ground: NewGround | None = None
    kriging: Kriging | None = None  # of the responses without labels, where there is a kinship
    # Format 1's limits: placed by the whole variance, and widened to hold the mean probability.
    limits_about_estimate: bool = False
    training: Training | None = field(default=None, repr=False)
    shifts: Floats | None = field(default=None, repr=False)  # of its rows' logits; see pairs.py

    def predict(self, rows: Rows, given: AnyLabels | None = None) -> Prediction:
        if self.kriging is None or not len(self.kriging.others):
            return self._of_own(rows, given)
        own = None if given is None else given[:, : len(self.factors.loadings.means)]
        return Kriged(self._of_own(rows, own), self.kriging)

    def view(self, rows: Rows) -> Mixture:
        """The blend's scores, before any row factor."""
        assert self.blend is not None
        return self.blend.view(self.placed(rows), None if rows.bare else self.new_ground)

    @property
    def surroundings(self) -> Surroundings | None:
        return self.new_ground.surroundings if self.new_ground else None

    def placed(self, rows: Rows) -> Rows:
        return rows if self.space is None else self.space.placed(rows)

    def with_kriging(self, problem: Problem) -> AutoFit:
        """Without a kinship, a response that was never observed is like the mean of the others."""
        observed, q = np.flatnonzero((problem.Y != 0).sum(axis=0)), problem.Y.shape[1]
        if not (self.kinship or 1 < len(observed) < q <= _MOST_KRIGED):
            return self
        some = problem.take(np.arange(min(len(problem.rows), _KRIGED_ROWS)))
        logits = self._of_own(some.rows, None if self.blend else some.Y).scores()[:, observed]
        moments = logits.mean(axis=0), float(logits.var(axis=0).mean())
        kinship, kernels = self.kinship or UNRELATED, problem.responses.kernels or {OWN: np.eye(q)}
        return replace(self, kriging=Kriging.of(kinship, kernels, observed, *moments))

    def with_responses(self, kernels: Mapping[str, Floats]) -> AutoFit:
        """For further responses too, which follow the fit's own in these kernels."""
        assert self.kinship is not None and self.kriging is not None
        known = self.kriging.observed, self.kriging.levels, self.kriging.spread
        return replace(self, kriging=Kriging.of(self.kinship, kernels, *known))

    def for_new_rows(self) -> AutoFit:
        """Without anything that it remembers of single training rows."""
        blend = self.blend
        if blend is not None:
            parts = (replace(each, left_out=None, left_out_by_cell=None) for each in blend.parts)
            blend = replace(blend, parts=tuple(parts))
        return replace(self, blend=blend, factors=replace(self.factors, graded=None), training=None)

    @cached_property
    def _for_own_rows(self) -> AutoFit:
        blend, training = self.blend, self.training
        if blend is None or training is None:
            return self
        few = 1 < training.Y.shape[1] <= pairs.MOST_RESPONSES
        with one_thread():
            shifts = pairs.shifts(blend, training.rows, as_table(training.Y)) if few else None
            factors = _remaining_factors(blend, training)
        return replace(self, factors=factors or self.factors, shifts=shifts)

    def _of_own(self, rows: Rows, given: AnyLabels | None) -> AutoPrediction:
        trained = None
        if rows.trained is not None and self.training is not None:
            trained = np.where(rows.trained >= 0, self.training.places[rows.trained], UNKNOWN)
        fit = self if trained is None else self._for_own_rows
        rows = replace(rows, trained=trained)
        return AutoPrediction(
            fit, rows if len(rows) <= _EXACT_ROWS else rows.in_precision(np.float32), given
        )

    def probabilities(self, X: Floats, given: AnyLabels | None = None) -> Floats:
        return self.predict(Rows(X), given).probabilities()

    def interval(
        self, X: Floats, level: float, given: AnyLabels | None = None
    ) -> tuple[Floats, Floats]:
        return self.predict(Rows(X), given).interval(level)

    def diagnostics(self) -> Diagnostics:
        if self.blend is None:
            return {"row_factors": self.factors.count}
        shares = self.blend.shares
        prevalence = shares["prevalence"]
        linear = sum(shares[part.name] for part in self.blend.parts if part.straight)
        return {
            "weight_prevalence": prevalence,
            "weight_linear": linear,
            "weight_curved": sum(shares.values()) - prevalence - linear,
            "switched": self.blend.switched,
            "row_factors": self.factors.count,
        }


def _remaining_factors(blend: Blend, training: Training) -> Factors | None:
    """A row's other labels are in its logits already, so its factors are those that remain."""
    tables = [
        each.left_out if each.left_out_by_cell is None else each.left_out_by_cell
        for each in blend.parts
    ]
    if not all(isinstance(table, np.ndarray) for table in tables):
        return None
    cells, logits = Cells.of(training.Y), blend.combine(cast("list[Floats]", tables))
    offsets = (cells.pick_all(logits) * np.abs(cells.labels)).astype(np.float32)
    return Factors.learn(cells, offsets, np.random.default_rng(training.seed))
