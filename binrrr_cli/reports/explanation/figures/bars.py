"""Figures with a line for each response: its shares of variance, and its effects' intervals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from binrrr_cli.analysis.explain.estimates import Estimates, leading
from binrrr_cli.analysis.explain.explanation import OTHER_COVARIATES, Explanation
from binrrr_cli.analysis.explain.shares import Shares
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.render.figures import COLOURS, Picture, styled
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
    wrapped,
)

_MOST_LINES = 60
_LINE = 0.125  # inches
_SET_COLOURS = (*COLOURS[:6], "#F0E442", "#332288")
_REST_COLOUR = "#d9cfb8"
_RANDOM_COLOURS = ("#3d3d3d", "#858585", "#c4c4c4", "#ececec")


@styled()
def variance_shares(of: Explanation, shares: Shares) -> Picture:
    lines = leading(shares.explained.value, _MOST_LINES)
    lines = lines[leading(shares.by_response.value[: shares.sets, lines].sum(axis=0))]
    labels = [short(of.response_names[each]) for each in lines]
    sources = _coloured(shares)
    figure = Figure(figsize=(WIDTH, _height(len(lines)) + 0.17 * -(-len(sources) // 3)))
    axes, side = figure.subplots(1, 2, width_ratios=(4, 1), sharey=True)
    left = np.zeros(len(lines))
    for name, members, colour in sources:
        widths = shares.by_response.value[members].sum(axis=0)
        label = f"{short(name)} ({widths.mean():.0%})"
        axes.barh(range(len(lines)), widths[lines], 0.82, left, color=colour, label=label, lw=0)
        left = left + widths[lines]
    _draw_intervals(side, shares.explained[lines], [GREY] * len(lines))
    side.grid(axis="x")
    side.set_xticks([0, 0.5, 1])
    for panel, title in (axes, "Share of the explained variance"), (side, "Explained"):
        panel.set_xlim(0, 1)
        panel.xaxis.set_major_formatter(PercentFormatter(1))
        _name_lines(panel, labels, title)
    figure.legend(loc="outside upper center", ncols=3, fontsize=8, handlelength=1)
    caption = (
        "The sources of each response's explained variance, with their mean shares. At the right, "
        "how much of the latent variance they explain together"
        + f", with its {of.percent} interval" * shares.explained.has_limits
        + "."
        + subset(len(lines), len(of.responses), "responses")
    )
    return Picture("variance-shares", caption, figure)


def _coloured(shares: Shares) -> list[tuple[str, list[int], str]]:
    """Each bar's name, sources and colour. Sets for which no colour is left share one bar."""
    order = leading(shares.mean.value[: shares.sets]).tolist()
    own = [each for each in order if shares.sources[each] != OTHER_COVARIATES][: len(_SET_COLOURS)]
    bars = [(shares.sources[at], [at], _SET_COLOURS[rank]) for rank, at in enumerate(own)]
    if rest := [each for each in order if each not in own]:
        name = shares.sources[rest[0]] if len(rest) == 1 else OTHER_COVARIATES
        bars.append((name, rest, _REST_COLOUR))
    others = range(shares.sets, len(shares.sources))
    greys = np.resize(_RANDOM_COLOURS, len(others)).tolist()
    if len(others) <= 2:
        greys = [_RANDOM_COLOURS[1 if len(others) == 1 else 0], _RANDOM_COLOURS[2]]
    return bars + [
        (shares.sources[at], [at], grey) for at, grey in zip(others, greys, strict=False)
    ]


@styled()
def effect_intervals(of: Explanation, name: str, columns: Ints) -> Picture:
    """For some of the explanation's columns."""
    sizes = of.standardised[columns]
    lines = leading((sizes.value**2).sum(axis=0), _MOST_LINES)
    lines = lines[leading(sizes.value[0, lines])]
    labels = [short(of.response_names[each]) for each in lines]
    width = min(WIDTH, inches(labels) + 0.3 + 1.7 * len(columns))
    figure = Figure(figsize=(width, _height(len(lines)) + 0.3))
    # On one scale, or the weakest covariate would look as strong as the strongest.
    panels = figure.subplots(1, len(columns), squeeze=False, sharex=True, sharey=True)[0]
    for axes, column in zip(panels, columns, strict=True):
        shown = of.standardised[column, lines]
        axes.axvline(0, color=PALE, lw=0.8, zorder=0)
        colours = np.where(shown.off_zero, np.where(shown.value > 0, RED, BLUE), "#999999")
        _draw_intervals(axes, shown, colours.tolist())
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_title(wrapped(of.column_names[column], 12 if len(columns) > 4 else 20), size=8)
        _name_lines(axes, labels, "")
    figure.supxlabel("Change in the log-odds per standard deviation", size=8)
    caption = (
        f"Effects with their {of.percent} intervals, in colour where those leave out zero."
        + subset(len(columns), len(of.columns), "numeric covariates and levels")
        + subset(len(lines), len(of.responses), "responses")
    )
    return Picture(name, caption, figure)


def _height(lines: int) -> float:
    return 0.8 + lines * (_LINE if lines > 20 else 1.6 * _LINE)


def _draw_intervals(axes: Axes, shown: Estimates, colours: Sequence[str]) -> None:
    y: Floats = np.arange(len(shown.value))
    if shown.has_limits:
        axes.hlines(y, shown.lower, shown.upper, colors=colours, lw=0.9)
    axes.scatter(shown.value, y, s=9, c=colours, lw=0, zorder=3, clip_on=False)


def _name_lines(axes: Axes, labels: Sequence[str], title: str) -> None:
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.set_xlabel(title, size=8)
    axes.tick_params(labelsize=SMALL, length=2)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
