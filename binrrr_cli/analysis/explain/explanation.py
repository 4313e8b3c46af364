"""All that `explain` reports, each part computed when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binrrr_cli.analysis.explain.association import Association
from binrrr_cli.analysis.explain.axes import Axes
from binrrr_cli.analysis.explain.choice import Choice
from binrrr_cli.analysis.explain.curves import Curve, Tracer
from binrrr_cli.analysis.explain.effects import ColumnEffects
from binrrr_cli.analysis.explain.estimates import Estimates, leading
from binrrr_cli.analysis.explain.ordination import Ordination, Survey
from binrrr_cli.analysis.explain.probe import Probe
from binrrr_cli.analysis.explain.profiles import phylogenetic_signal, spatial_range
from binrrr_cli.analysis.explain.shares import Shares
from binrrr_cli.analysis.explain.traits import FEWEST_RESPONSES, TraitEffects
from binrrr_cli.analysis.model import Model
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Ints

OTHER_COVARIATES = "other covariates"
_MOST_SINGLE = 20  # covariates with a share of their own or trait effects, unless more were chosen


@dataclass(frozen=True)
class Explanation:
    """Unless it says otherwise, each part holds only the chosen responses and covariates."""

    model: Model
    level: float
    choice: Choice
    survey: Survey | None = None

    @property
    def percent(self) -> str:
        return f"{100 * self.level:g}%"

    @cached_property
    def probe(self) -> Probe:
        return Probe(self.model)

    @cached_property
    def responses(self) -> Ints:
        chosen = self.choice.responses
        if not len(chosen):
            return self.probe.observed
        if not len(kept := chosen[np.isin(chosen, self.probe.observed)]):
            raise InputError("--responses: none of these was ever observed; choose others")
        return kept

    @cached_property
    def response_names(self) -> list[str]:
        return [self.model.responses[each] for each in self.responses]

    @cached_property
    def covariates(self) -> Ints:
        """As they were chosen, or else from the one that moves the scores most."""
        chosen = self.choice.covariates
        return chosen if len(chosen) else leading(self.all_effects.sizes)

    @cached_property
    def columns(self) -> Ints:
        """Of X."""
        slices = self.model.encoding.columns
        if not len(self.choice.covariates):
            return np.arange(len(self.probe.means))
        return np.r_[tuple(slices[each] for each in self.choice.covariates)]

    @cached_property
    def column_names(self) -> list[str]:
        names = self.model.encoding.column_names
        return [names[each] for each in self.columns]

    @cached_property
    def all_effects(self) -> ColumnEffects:
        """Of every column on every response."""
        return ColumnEffects.of(self.probe, self.level, self.choice.covariates.tolist())

    @cached_property
    def effects(self) -> Estimates:
        return self.all_effects.slopes[np.ix_(self.columns, self.responses)]

    @cached_property
    def standardised(self) -> Estimates:
        """The effects per standard deviation of each column."""
        return self.effects.times(self.model.encoding.spread[self.columns, None])

    @cached_property
    def axes(self) -> Axes:
        """Of all the standardised effects, so that a choice does not turn the biplot."""
        return Axes.of(self.all_effects.slopes.value * self.model.encoding.spread[:, None])

    @cached_property
    def curves(self) -> list[Curve]:
        """Without limits. Unless chosen, from the covariate that moves the probabilities most."""
        if len(self.choice.covariates):
            return list(self._tracer.curves(self.covariates.tolist()))
        curves = self._tracer.curves(self.covariates[: self.probe.most_studied].tolist())
        return sorted(curves, key=lambda curve: -curve.swings.mean())

    @property
    def curve_setting(self) -> str:
        """What a curve takes the rest of its row to be."""
        encoding = self.model.encoding
        others = "averaged over" if encoding.sparse else "at their median or commonest level"
        setting = f"with the other covariates {others}"
        if self.probe.blend and self.probe.blend.random_effects():
            setting += ", and no effect of a group or a place"
        return setting

    def with_limits(self, curve: Curve) -> Curve:
        return self._tracer.with_limits(curve, self.level)

    @cached_property
    def shares(self) -> Shares | None:
        return Shares.of(self.probe, self._sets(), self.survey, self.responses, self.level)

    @cached_property
    def trait_effects(self) -> TraitEffects | None:
        """From every response."""
        slopes, covariates = self.all_effects.slopes.value, self.covariates[: self._most_single]
        return TraitEffects.of(self.probe, slopes, covariates, self.level)

    @cached_property
    def phylogenetic_signal(self) -> Estimates | None:
        kinship = self.probe.auto.kinship if self.probe.auto else None
        if not kinship or len(self.probe.observed) < FEWEST_RESPONSES:
            return None
        return phylogenetic_signal(kinship, self.level)

    @cached_property
    def spatial_range(self) -> Estimates | None:
        space = self.probe.auto.space if self.probe.auto else None
        return spatial_range(space, self.level) if space else None

    @cached_property
    def association(self) -> Association | None:
        """None without row factors, or without a pair of responses."""
        loadings = self.probe.loadings
        if loadings is None or len(self.responses) < 2:
            return None
        return Association.of(loadings, self.responses, self.level, self.probe.rng())

    @cached_property
    def ordination(self) -> Ordination | None:
        """From every response."""
        return None if self.survey is None else Ordination.of(self.probe, self.survey, self.level)

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer(self.probe, self.responses)

    @property
    def _most_single(self) -> int:
        return max(_MOST_SINGLE, len(self.choice.covariates))

    def _sets(self) -> dict[str, Ints]:
        """The user's sets, the chosen or leading covariates outside them, and then the rest."""
        if not self.all_effects.sizes.any():
            return {}
        names, sets = self.model.encoding.names, dict(self.choice.sets)
        is_left = np.ones(len(names), bool)
        for members in sets.values():
            is_left[members] = False
        single = self.covariates[is_left[self.covariates]]
        single = single[: self._most_single]
        is_left[single] = False
        sets |= {names[each]: np.array([each]) for each in single}
        if is_left.any():
            named_so = sets.get(OTHER_COVARIATES, np.zeros(0, int))
            sets[OTHER_COVARIATES] = np.r_[named_so, np.flatnonzero(is_left)]
        return sets
