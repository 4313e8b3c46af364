"""The responses, covariates and sets of covariates that a user asks about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from binrrr_cli.analysis.model import Model
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Ints
from binrrr_cli.tables.names import matching, unmatched
from binrrr_cli.tables.spelling import listed

Places = dict[str, list[int]]  # in the model, for each name that a user may give


@dataclass(frozen=True)
class Choice:
    """Places in the model, in the user's order. Empty where nothing was asked."""

    responses: Ints
    covariates: Ints
    sets: dict[str, Ints]

    @classmethod
    def of(
        cls,
        model: Model,
        responses: Sequence[str],
        covariates: Sequence[str],
        sets: Mapping[str, Sequence[str]],
    ) -> Choice:
        names, owners = model.encoding.names, dict[int, str]()
        places = _covariate_places(model)
        found = {
            name: _places(patterns, places, f"--set-of {name}", "covariate")
            for name, patterns in sets.items()
        }
        for name, members in found.items():
            if name in names and names.index(name) not in members:
                raise InputError(
                    f"--set-of {name}: another covariate has that name; rename the set"
                )
            for member in members.tolist():
                if owners.setdefault(member, name) != name:
                    raise InputError(
                        f"--set-of: '{names[member]}' is in both '{owners[member]}' and '{name}'; "
                        "its variance can count only once, so take it out of one"
                    )
        return cls(
            _places(responses, _own_places(model.responses), "--responses", "response"),
            _places(covariates, places, "--covariates", "covariate"),
            found,
        )


def _own_places(names: Sequence[str]) -> Places:
    return {name: [place] for place, name in enumerate(names)}


def _covariate_places(model: Model) -> Places:
    """A column of dates stands for the covariates that it became, and comes just before them."""
    own, places = _own_places(model.encoding.names), Places()
    dates = {name: each.column for each in model.roles.calendars for name in each.names}
    for name, place in own.items():
        if name in dates:
            places.setdefault(dates[name], []).extend(place)
        places[name] = place
    return places


def _places(patterns: Sequence[str], places: Places, option: str, noun: str) -> Ints:
    names = list(places)
    found = matching(patterns, names)
    if lacking := unmatched(patterns, names) or ([] if found else patterns):
        raise InputError(
            f"{option}: the model has no {noun} '{lacking[0]}'; choose from {listed(names, 12)}"
        )
    return np.array(list(dict.fromkeys(place for name in found for place in places[name])), int)
