"""Responses, covariates and rows on two axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from binrrr_cli.analysis.explain.estimates import leading
from binrrr_cli.analysis.explain.explanation import Explanation
from binrrr_cli.analysis.explain.ordination import Ordination, Survey
from binrrr_cli.core.types import Floats
from binrrr_cli.render.figures import Picture, styled
from binrrr_cli.reports.explanation.figures.labels import Label, set_labels
from binrrr_cli.reports.explanation.figures.names import (
    BLUE,
    GREY,
    PALE,
    RED,
    SMALL,
    WIDTH,
    inches,
    short,
    subset,
)
from binrrr_cli.tables.spelling import counted

_MOST_ARROWS, _MOST_NAMED, _MOST_AXES = 12, 30, 10
_MOST_CROSSES, _MOST_VECTOR_POINTS = 200, 2000
_MOST_CHARACTERS = 340  # of the responses' names, unless they were chosen
_SHORTEST_ARROW = 0.15  # of the longest; a shorter one has no direction to show


@styled()
def biplot(of: Explanation) -> Picture:
    arrows, points = of.axes.biplot()
    points = points[of.responses]
    tips = _arrows(of, arrows[of.columns], 0.9 * np.abs(points).max())
    figure = _figure_for(np.array([*points, *(each.place for each in tips)]))
    axes, scree = figure.subplots(1, 2, width_ratios=(6.5, 1))
    _draw_scree(scree, of.axes.shares)
    labels, shafts = tips + _draw_responses(axes, of, points), _draw_arrows(axes, tips)
    _frame(axes, np.r_[of.axes.shares, 0], labels)
    named = set_labels(figure, axes, labels, np.r_[points, shafts])
    caption = (
        "Responses (points) and covariates (arrows, on a scale of their own) on the first two axes "
        "of the effects. A response that lies along an arrow rises with that covariate."
        + subset(len(tips), len(of.columns), "arrows")
        + _unnamed(named, len(tips) + len(points))
    )
    return Picture("biplot", caption, figure)


@styled()
def ordination(of: Explanation, found: Ordination, survey: Survey) -> Picture:
    rows, figure = found.rows, _figure_for(found.rows.value)
    axes, (x, y), are_few = figure.subplots(), rows.value.T, len(rows.value) <= _MOST_CROSSES
    size, are_many = np.clip(8000 / len(x), 1.5, 14), len(x) > _MOST_VECTOR_POINTS
    axes.scatter(x, y, s=size, color=GREY, alpha=0.8 if are_few else 0.4, lw=0, rasterized=are_many)
    caption = "The rows on the first two axes of their fitted scores"
    if rows.has_limits and are_few:
        axes.hlines(y, rows.lower[:, 0], rows.upper[:, 0], color=PALE, lw=0.5, zorder=0.5)
        axes.vlines(x, rows.lower[:, 1], rows.upper[:, 1], color=PALE, lw=0.5, zorder=0.5)
        caption += f", with {of.percent} intervals"
    tips = _arrows(of, found.columns[of.columns], np.quantile(np.hypot(x, y), 0.98))
    labels, shafts = list(tips), _draw_arrows(axes, tips)
    if len(x) <= _MOST_NAMED:
        pairs = zip(survey.names, rows.value, strict=True)
        labels += [Label(str(name), place, GREY) for name, place in pairs]
    _frame(axes, found.shares, labels)
    named = set_labels(figure, axes, labels, np.r_[rows.value[:_MOST_CROSSES], shafts])
    caption += (
        ". Rows that lie together are expected to have like responses."
        + " An arrow shows how a covariate is correlated with the axes." * bool(tips)
        + subset(len(tips), len(of.columns), "arrows")
        + _unnamed(named, len(labels))
    )
    return Picture("ordination", caption, figure)


@styled()
def ordination_of_responses(of: Explanation, found: Ordination) -> Picture:
    points = found.responses[of.responses]
    figure = _figure_for(points)
    labels = _draw_responses(axes := figure.subplots(), of, points)
    _frame(axes, found.shares, labels)
    caption = (
        "The responses on the axes of the ordination: the change in their log-odds along each. A "
        "response is likelier in the rows that lie in its direction."
        + _unnamed(set_labels(figure, axes, labels, points), len(points))
    )
    return Picture("ordination-responses", caption, figure)


def _figure_for(places: Floats) -> Figure:
    """About as high as the places need, with one scale on both axes."""
    width, height = np.ptp(np.r_[places, [[0, 0]]], axis=0)
    return Figure(figsize=(WIDTH, np.clip(1 + 5 * height / max(width, 1e-300), 4.4, 6.2)))


def _draw_scree(axes: Axes, shares: Floats) -> None:
    numbers = np.arange(min(len(shares), _MOST_AXES)) + 1
    axes.barh(numbers, 100 * shares[:_MOST_AXES], color=GREY, height=0.6)
    axes.set(ylim=(_MOST_AXES + 0.6, 0.4), yticks=numbers)
    axes.set_xlabel("Share (%)", size=8)
    axes.set_ylabel("Axis", size=8)
    axes.tick_params(labelsize=SMALL, length=2)


def _draw_responses(axes: Axes, of: Explanation, points: Floats) -> list[Label]:
    """Returns the outermost, to be named."""
    axes.scatter(points[:, 0], points[:, 1], s=8, color=BLUE, alpha=0.35, lw=0)
    outer = leading(np.hypot(*points.T), _MOST_NAMED)
    if not len(of.choice.responses):
        characters = np.cumsum([len(short(of.response_names[each])) for each in outer])
        outer = outer[characters <= _MOST_CHARACTERS]
    return [Label(of.response_names[each], points[each], BLUE, 3.8) for each in outer]


def _arrows(of: Explanation, directions: Floats, reach: float) -> list[Label]:
    """The tips of the longest, scaled to that reach."""
    lengths = np.hypot(*directions.T)
    count = int(np.count_nonzero(lengths > _SHORTEST_ARROW * lengths.max(initial=0)))
    return [
        Label(of.column_names[at], directions[at] * reach / lengths.max(), RED)
        for at in leading(lengths, min(count, _MOST_ARROWS))
    ]


def _draw_arrows(axes: Axes, tips: list[Label]) -> Floats:
    """Returns points along them."""
    style = {"arrowstyle": "-|>", "color": RED, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
    places = np.reshape([each.place for each in tips], (-1, 2))
    for place in places:
        axes.annotate("", tuple(place), (0, 0), arrowprops=style, size=8)
    axes.update_datalim(np.r_[places, [[0, 0]]])
    return (np.linspace(0, 1, 30)[:, None, None] * places).reshape(-1, 2)


def _frame(axes: Axes, shares: Floats, labels: list[Label]) -> None:
    """With room for the names at the sides."""
    axes.axhline(0, color=PALE, lw=0.8, zorder=0)
    axes.axvline(0, color=PALE, lw=0.8, zorder=0)
    axes.margins(inches(["", *(short(each.name) for each in labels)]) / 7, 0.05)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_xlabel(f"Axis 1 ({shares[0]:.0%})", size=8)
    axes.set_ylabel(f"Axis 2 ({shares[1]:.0%})", size=8)
    axes.tick_params(labelsize=SMALL, length=2)


def _unnamed(named: int, total: int) -> str:
    return f" {counted(total - named, 'point is', 'points are')} not named." * (named < total)
