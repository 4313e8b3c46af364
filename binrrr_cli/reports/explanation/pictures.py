"""Which figures an explanation has, and what each shows."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from binrrr_cli.analysis.explain.estimates import leading
from binrrr_cli.analysis.explain.explanation import Explanation
from binrrr_cli.render.figures import Picture
from binrrr_cli.reports.explanation.figures import bars, curves, grids, planes

_PANELS, _CURVE_ROWS = 6, 16  # of one figure
_MOST_CURVE_ROWS = 320  # unless more were chosen
_LEAST_SWING = 0.01


def pictures(of: Explanation) -> dict[str, Picture]:
    """By their names. One that continues another has a number after its name."""
    return {picture.name: picture for picture in _all(of)}


def _all(of: Explanation) -> Iterator[Picture]:
    if of.shares:
        yield bars.variance_shares(of, of.shares)
    if of.standardised.value.any():
        yield from _curves(of)
        yield grids.effects(of)
        yield from _effect_intervals(of)
        yield planes.biplot(of)
    if of.trait_effects:
        yield grids.trait_effects(of, of.trait_effects)
    if of.association:
        yield grids.association(of, of.association)
    if of.survey and of.ordination:
        yield planes.ordination(of, of.ordination, of.survey)
        yield planes.ordination_of_responses(of, of.ordination)


def _curves(of: Explanation) -> Iterator[Picture]:
    shown = of.curves
    if not len(of.choice.covariates):
        least = max(_LEAST_SWING, 0.1 * shown[0].swings.max())
        shown = [curve for curve in shown[:_PANELS] if curve.swings.max() >= least]
    if not shown:
        return
    order = list(range(total := len(of.responses)))
    if not len(of.choice.responses):
        order = leading(np.sum([each.swings for each in shown], axis=0), _MOST_CURVE_ROWS).tolist()
    shown = [of.with_limits(curve) for curve in shown]
    band = f" and its {of.percent} interval" * shown[0].probabilities.has_limits
    caption = f"Each response's probability{band} along each covariate, {of.curve_setting}."
    if len(shown) < len(of.covariates):
        caption += f" Shown: the leading {len(shown)} of {len(of.covariates):,} covariates."
    parts = product(_pages(shown, _PANELS), _pages(order, _CURVE_ROWS))
    for number, (panels, rows) in enumerate(parts):
        start = order.index(rows[0])
        which = f" Responses {start + 1} to {start + len(rows)} of {total:,}." * (len(rows) < total)
        names = {each: of.response_names[each] for each in rows}
        yield curves.curves(_numbered("curves", number), panels, names, caption + which)


def _effect_intervals(of: Explanation) -> Iterator[Picture]:
    if not of.effects.has_limits:
        return
    columns = list(range(len(of.columns)))
    if not len(of.choice.covariates):
        columns = leading((of.standardised.value**2).sum(axis=1), _PANELS).tolist()
    for number, page in enumerate(_pages(columns, _PANELS)):
        yield bars.effect_intervals(of, _numbered("effect-intervals", number), np.array(page))


def _pages[T](items: Sequence[T], most: int) -> list[Sequence[T]]:
    """Of about equal lengths."""
    parts = np.array_split(np.arange(len(items)), -(-len(items) // most))
    return [items[part[0] : part[-1] + 1] for part in parts]


def _numbered(name: str, number: int) -> str:
    return f"{name}-{number + 1}" if number else name
