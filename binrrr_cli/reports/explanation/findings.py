"""The few sentences with which an explanation opens."""

from collections.abc import Iterator

import numpy as np

from binrrr_cli.analysis.explain.estimates import Estimates, leading
from binrrr_cli.analysis.explain.explanation import OTHER_COVARIATES, Explanation
from binrrr_cli.core.links import normal_reach
from binrrr_cli.tables.spelling import counted

_NAMED = 3
_MOSTLY_CURVED, _LARGE_SWING = 0.5, 0.05
_BEYOND_CHANCE = 1.5  # times as many intervals off zero as chance would put there


def findings(of: Explanation) -> str:
    return " ".join((*_variance(of), *_effects(of), *_traits(of), *_scales(of), *_association(of)))


def spelled(estimate: Estimates, form: str) -> str:
    """One estimate, with its interval if it has one."""
    limits = f" ({interval(estimate, form)})" if estimate.has_limits else ""
    return f"{estimate.value:{form}}{limits}"


def interval(estimate: Estimates, form: str) -> str | None:
    return f"{estimate.lower:{form}} to {estimate.upper:{form}}" if estimate.has_limits else None


def spelled_range(of: Explanation) -> str:
    assert of.spatial_range is not None
    found = of.spatial_range
    digits = max(1 - int(np.floor(np.log10(found.lower))), 0)
    unit = " km" if of.model.roles.degrees else ", in the coordinates' units"
    return spelled(found, f",.{digits}f") + unit


def _variance(of: Explanation) -> Iterator[str]:
    if (shares := of.shares) is None:
        yield "The model found nothing that tells one row from another."
        return
    subject = of.response_names[0] if len(of.responses) == 1 else "a response, on average"
    explained = shares.explained.value.mean()
    yield (
        f"The model's terms hold {explained:.0%} of the latent variance of {subject}; "
        "less than that can be predicted for a new row."
    )
    sources = [("the covariates", shares.of_covariates)] * bool(shares.sets)
    sources += [(name, shares.mean[at]) for at, name in enumerate(shares.sources)][shares.sets :]
    if len(sources) > 1:
        parts = [f"{spelled(share, '.0%')} to {_in_a_sentence(name)}" for name, share in sources]
        yield f"Of that, it ascribes {_joined(parts)}."
    order = leading(shares.mean.value[: shares.sets])
    named = [each for each in order if shares.sources[each] != OTHER_COVARIATES][:_NAMED]
    if shares.sets > 1:
        parts = [f"{shares.sources[each]} ({shares.mean.value[each]:.0%})" for each in named]
        kind = "the chosen covariates" if len(of.choice.covariates) else "the covariates"
        yield f"Among {kind}, most is due to {_joined(parts)}."


def _effects(of: Explanation) -> Iterator[str]:
    sizes = of.standardised
    if sizes.has_limits and sizes.value.any():
        counts = sizes.off_zero.sum(axis=1)
        column = np.lexsort((np.abs(sizes.value).sum(axis=1), counts))[-1]
        rising, falling = (sizes.lower[column] > 0).sum(), (sizes.upper[column] < 0).sum()
        if counts[column] <= _BEYOND_CHANCE * (1 - of.level) * len(of.responses):
            yield "No covariate has a clear direction in more responses than chance would give."
        else:
            yield (
                f"The direction is clearest for {of.column_names[column]}: the interval of its "
                f"effect lies above zero for {counted(rising, 'response')}, and below for "
                f"{falling:,}."
            )
    curved = [
        curve.name
        for curve in of.curves[:_NAMED]
        if (curve.curved_share or 0) > _MOSTLY_CURVED and curve.swings.mean() > _LARGE_SWING
    ]
    if curved:
        yield f"Along {_joined(curved)} the responses are mostly curved, which no slope shows."


def _traits(of: Explanation) -> Iterator[str]:
    """A link is named only if it stands out among so many, by Bonferroni's rule."""
    if (found := of.trait_effects) is None:
        return
    effects = found.effects
    errors = (effects.upper - effects.lower) / (2 * normal_reach(of.level))
    clarity = effects.off_zero * np.abs(effects.value) / np.maximum(errors, 1e-300)
    if clarity.max() < normal_reach(1 - (1 - of.level) / clarity.size):
        links = counted(clarity.size, "link")
        yield f"Of {links} between a trait and an effect, none stands out from chance."
        return
    column, trait = np.unravel_index(clarity.argmax(), clarity.shape)
    name = of.model.encoding.column_names[found.columns[column]]
    way = "rises" if effects.value[column, trait] > 0 else "falls"
    yield f"Of the traits, {found.traits[trait]} tells most: the effect of {name} {way} with it."


def _scales(of: Explanation) -> Iterator[str]:
    if of.phylogenetic_signal:
        yield f"The phylogenetic signal is {spelled(of.phylogenetic_signal, '.2f')}."
    if of.spatial_range:
        yield f"The spatial range is {spelled_range(of)}."


def _association(of: Explanation) -> Iterator[str]:
    if of.association:
        pairs = of.association.pairs()[2]
        together, apart = (pairs.lower > 0).sum(), (pairs.upper < 0).sum()
        yield (
            f"The remaining association is clearly positive in {together:,} of "
            f"{counted(len(pairs.value), 'pair')} of responses, and negative in {apart:,}."
        )


def _in_a_sentence(source: str) -> str:
    kind, _, column = source.partition(": ")
    return f"the {kind} in '{column}'" if column else kind


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
