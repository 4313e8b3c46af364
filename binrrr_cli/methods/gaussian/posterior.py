"""The posterior of a regression, as a model file holds it, and the scores that it gives.

Its covariance is diagonal in one basis T of the features and one basis V of the responses
(docs/model.md, eq. 6). The intercepts are the slopes of a last feature, the constant 1.
"""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.rows import UNKNOWN, Rows
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.gaussian.doubt import Doubt, mix, squared, unmix
from binrrr_cli.methods.gaussian.groups import known_group_spread
from binrrr_cli.methods.gaussian.likelihood import mean_logit, moderation


@dataclass(frozen=True)
class Size:
    """Of a random effect, over the training rows."""

    variances: Floats  # (q,) of what it adds to each response's score
    degrees: float  # of freedom, that the data gave those


@dataclass(frozen=True)
class SpatialEffect:
    scale: float  # on the spatial features, which follow the part's own
    size: Size


@dataclass(frozen=True)
class GroupEffects:
    """Of one grouping: those of its groups to which a new row may belong, perhaps none."""

    grouping: int  # its place in `Rows.groups`
    variance: float  # ν
    size: Size
    means: Floats  # (groups, q) what each adds to the scores
    left: Floats  # (groups, q) 1 - λ, and
    overlaps: Floats  # the slopes' variance that it makes up for, in the responses' basis

    def add(self, codes: Ints, mean: Floats, spread: Floats) -> None:
        """To the moments, in place. A group that is not known is averaged over."""
        known = (codes >= 0) & (codes < len(self.means))
        at = codes[known]
        mean[known] += self.means[at]
        spread[known] = known_group_spread(
            spread[known], self.overlaps[at], self.left[at], self.variance
        )
        spread[~known] += self.variance


@dataclass(frozen=True)
class Posterior:
    intercepts: Floats  # (q,) the scores where all features are 0
    slopes: Floats  # (d, q)
    usual_scores: Floats  # (q,) at the features' centre
    span: Floats | None  # (d, r) the directions in which the variance is stored; None for all
    centre: Floats  # (r,) of the features, in that span
    feature_basis: Floats | None  # T, or None where the span is that basis
    response_basis: Floats | None  # V, or None for the identity
    uncertainty: Floats  # (columns of T + 1, q) the variances in those bases
    unseen_variances: Floats  # (q,) in the responses' basis, per squared length outside the span
    steepness_variances: Floats  # (q,) of each response's scores as a whole, relative
    row_noise: float  # ν of single rows
    groups: tuple[GroupEffects, ...]
    space: SpatialEffect | None
    switched: float  # ε
    switches_show: bool  # enough cells are all but certain for ε to be a share of wrong labels

    def sizes(self) -> dict[int | None, Size]:
        """Of each grouping's effects, and under None of the spatial one."""
        found: dict[int | None, Size] = {each.grouping: each.size for each in self.groups}
        return found | ({None: self.space.size} if self.space else {})

    def usual_length(self, features: Floats, rows: Rows) -> float:
        """The mean of the `lengths` with which these rows would have nothing outside the span."""
        spatial = (
            np.zeros((len(rows), 0))
            if self.space is None
            else self.space.scale * np.asarray(rows.spatial)
        )
        kept = unmix(np.hstack([features, spatial]), self.span)
        return float(((kept**2).sum() - (spatial**2).sum()) / len(rows))

    def view(self, features: Floats, lengths: Floats | float, rows: Rows) -> tuple[Floats, Doubt]:
        """The logit of each mean probability, and the doubt about its score. `lengths` are the
        features' squared lengths before the span left some directions out."""
        unseen = np.zeros(len(features), features.dtype)
        if self.space is not None and rows.spatial is not None:
            seen = np.vecdot(rows.spatial, rows.spatial)
            features = np.hstack([features, self.space.scale * rows.spatial])
            lengths = lengths + self.space.scale**2 * seen
            unseen += 0 if rows.bare else self.space.scale**2 * np.maximum(1 - seen, 0)
        mean, squares = self.intercepts + features @ self.slopes, squared(self.response_basis)
        if self.span is not None:
            features = features @ self.span
            unseen += np.maximum(lengths - np.vecdot(features, features), 0)
        design = unmix(features - self.centre, self.feature_basis)
        spread = (design * design) @ self.uncertainty[:-1] + self.uncertainty[-1]
        of_slopes = spread
        spread = spread + unseen[:, None] * self.unseen_variances
        for each in () if rows.bare else sorted(self.groups, key=lambda each: len(each.means)):
            codes = rows.groups[each.grouping] if rows.groups else np.full(len(rows), UNKNOWN)
            each.add(codes, mean, spread)
        logits = mean_logit(mean, mix(spread, squares), self.switched)
        # Noise in a row blurs its probability, but is no doubt about it.
        noise = mix(self.row_noise * self.unseen_variances[None], squares)
        doubt = Doubt(
            np.maximum(spread - self.row_noise * self.unseen_variances, 0),
            self.response_basis,
            (mean - self.usual_scores) * np.sqrt(self.steepness_variances),
            moderation(noise),
            design,
            self.uncertainty,
            of_slopes,
        )
        return logits, doubt
