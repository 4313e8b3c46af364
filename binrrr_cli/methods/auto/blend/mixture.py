"""The parts that predict from Rows, weighed into one score, and the doubt about that score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binrrr_cli.core.links import logit
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import rates
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.auto.blend.new_ground import NewGround
from binrrr_cli.methods.auto.blend.weights import Weights
from binrrr_cli.methods.auto.part import Part, View
from binrrr_cli.methods.gaussian.doubt import Doubt
from binrrr_cli.methods.gaussian.likelihood import moderation
from binrrr_cli.methods.gaussian.posterior import Size

_USUAL_VARIANCE = 4.0  # of a score between rows, before any data
_LEAST_SAY = 0.5  # parts with less weight between them do not speak for the whole on ε
_TELLING_CELLS = 0.25  # the share of cells that a fit is sure of; only they can show a switch


@dataclass(frozen=True)
class Blend:
    parts: tuple[Part, ...]
    weights: Mapping[str, float]  # by the parts' names
    tilt: float
    shift: float
    rates: Floats
    rate_variances: Floats  # of their logits
    least_variances: Floats  # of a score: effects so small could not have been told from none
    switched: float  # ε of the whole,
    switched_sd: float  # and its standard error

    @classmethod
    def of(cls, problem: Problem, parts: Sequence[Part], weights: Weights) -> Blend:
        rate, observed = rates(problem.Y), np.asarray((problem.Y != 0).sum(axis=0))
        information = (observed + 1) * rate * (1 - rate)
        # p·q slopes of variance τ² each show once τ²·information passes twice its error, √(2/pq).
        noticeable = 2 * (2 * problem.X.shape[1] / len(rate)) ** 0.5
        switched = np.array([part.switched or 0.0 for part in parts])
        shares = weights.parts * [part.switched is not None for part in parts]
        shares /= max(shares.sum(), _LEAST_SAY)
        telling = _TELLING_CELLS * max(int(observed.sum()), 1)
        return cls(
            tuple(parts),
            {part.name: weight for part, weight in zip(parts, weights.parts.tolist(), strict=True)},
            float(weights.tilt),
            float(weights.shift),
            rate,
            1 / information,
            noticeable / (noticeable / _USUAL_VARIANCE + information),
            float(shares @ switched),
            float(np.sqrt(shares @ (switched / telling + (switched - shares @ switched) ** 2))),
        )

    @property
    def shares(self) -> dict[str, float]:
        """The weights as shares of one, with the rest for prevalence."""
        total = sum(self.weights.values())
        shares = {name: weight / max(total, 1) for name, weight in self.weights.items()}
        return {"prevalence": max(1 - total, 0.0), **shares}

    def random_effects(self) -> dict[int | None, Size]:
        """Of the whole blend: each grouping's by its place, and the spatial one under None."""
        pairs = [(self.weights[part.name], part.random_effects()) for part in self.parts]
        found = {}
        for key in dict.fromkeys(key for _, sizes in pairs for key in sizes):
            weights, sizes = zip(*((w, each[key]) for w, each in pairs if key in each), strict=True)
            sd = np.array(weights) @ np.sqrt([size.variances for size in sizes])
            found[key] = Size(sd**2, max(size.degrees for size in sizes))
        return found

    def combine(self, logits: Sequence[Floats], columns: Ints | slice = slice(None)) -> Floats:
        weights = np.array([self.weights[part.name] for part in self.parts])
        return Weights(weights, self.tilt, self.shift).combine(logit(self.rates)[columns], logits)

    def view(self, rows: Rows, new_ground: NewGround | None = None) -> Mixture:
        """A training row's labels are in the parts already, so it gets its left-out logits."""
        views = [part.view(rows) for part in self.parts]
        if rows.trained is not None:
            for part, view in zip(self.parts, views, strict=True):
                _leave_out(view.logits, part, rows.trained)
        scores = self.combine([view.logits for view in views])
        scores = np.broadcast_to(scores, (len(rows), len(self.rates)))
        if new_ground is None:
            return Mixture(self, views, scores)
        return Mixture(self, views, *new_ground.adjust(rows, scores, logit(self.rates)))


@dataclass(frozen=True)
class Mixture:
    """The blend's score of some rows. Its doubt is that of a mixture of the parts' posteriors."""

    blend: Blend
    views: Sequence[View]
    scores: Floats
    on_new_ground: Floats | float = 0.0  # the standard deviation that it adds

    def variance(self) -> Floats:
        variance = np.zeros(self.scores.shape) + self._rate_variances
        for share, offset, doubt in self._members:
            variance += share * (doubt.variance() + offset**2)
        return np.maximum(variance, self.blend.least_variances) + self.on_new_ground**2

    def moderating_variance(self) -> Floats:
        """That by which the scores are already drawn towards 0."""
        own = (share * doubt.moderating_variance() for share, _, doubt in self._members)
        return sum(own, np.zeros(self.scores.shape) + self._rate_variances)

    def variance_of_sums(self, weights: Floats) -> Floats:
        """Of `weights @ scores`, where each part's scores are moderated as its logits are."""
        variance = np.outer(weights.sum(axis=1) ** 2, self._rate_variances)
        sizes = abs(weights) / np.maximum(abs(weights).sum(axis=1), 1e-300)[:, None]
        for share, offset, doubt in self._members:
            own = doubt.variance_of_sums(weights) * moderation(sizes @ doubt.variance()) ** 2
            variance += share * (own + (weights @ offset) ** 2)
        return variance

    def draw_errors(self, rng: np.random.Generator, across_rows: bool) -> Floats:
        """A normal draw with the mixture's covariance."""
        rows = 1 if across_rows else len(self.scores)
        errors = np.sqrt(self._rate_variances) * rng.standard_normal((rows, len(self.blend.rates)))
        for share, offset, doubt in self._members:
            own = doubt.draw(rng, across_rows) + offset * rng.standard_normal(errors.shape[1])
            errors = errors + share**0.5 * own
        return errors

    @property
    def _rate_variances(self) -> Floats:
        return self.blend.shares["prevalence"] * self.blend.rate_variances

    @cached_property
    def _members(self) -> list[tuple[float, Floats, Doubt]]:
        """Each part that has a doubt: its share, and how far its logits lie from their mean."""
        shares, logits, doubts = list[float](), list[Floats](), list[Doubt]()
        for part, view in zip(self.blend.parts, self.views, strict=True):
            if view.doubt is not None:
                shares, logits, doubts = (
                    [*shares, 0.0],
                    [*logits, view.logits],
                    [*doubts, view.doubt],
                )
            shares[-1] += self.blend.shares[part.name]
        centre = sum(map(np.multiply, shares, logits, strict=True)) / (sum(shares) + 1e-12)
        return list(zip(shares, (own - centre for own in logits), doubts, strict=True))


def _leave_out(logits: Floats, part: Part, places: Ints) -> None:
    known = np.flatnonzero(places >= 0)
    if part.left_out_by_cell is not None:
        logits[known] = part.left_out_by_cell[places[known]]
    elif isinstance(part.left_out, np.ndarray):
        logits[known] = part.left_out[places[known]]
    elif part.left_out is not None:
        cells = part.left_out[places[known]].tocoo()
        logits[known[cells.row], cells.col] = cells.data
