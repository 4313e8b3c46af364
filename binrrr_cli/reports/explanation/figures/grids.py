"""Tables of estimates as heat maps."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from binrrr_cli.analysis.explain.association import Association
from binrrr_cli.analysis.explain.estimates import Estimates, leading
from binrrr_cli.analysis.explain.explanation import Explanation
from binrrr_cli.analysis.explain.traits import TraitEffects
from binrrr_cli.core.types import Ints
from binrrr_cli.render.figures import Picture, styled
from binrrr_cli.reports.explanation.figures.names import SMALL, WIDTH, inches, short, subset

_MOST_ROWS, _MOST_COLUMNS, _MOST_PAIRED = 30, 48, 40
_LEAST_REACH = 0.5  # of the colours of effects, so that nothing slight is painted deep


@styled()
def effects(of: Explanation) -> Picture:
    sizes = of.standardised
    rows, columns = _largest(sizes)
    columns = columns[np.argsort(of.axes.columns[of.responses[columns], 0], kind="stable")]
    shown = sizes[np.ix_(rows, columns)]
    figure = _heat_map(
        shown,
        _named(of.column_names, rows),
        _named(of.response_names, columns),
        "Log-odds per sd",
        max(np.abs(shown.value).max(), _LEAST_REACH),
    )
    caption = (
        "The mean change in each response's score per standard deviation of each covariate."
        + _dots(shown, of)
        + subset(len(rows), len(of.columns), "numeric covariates and levels")
        + subset(len(columns), len(of.responses), "responses")
    )
    return Picture("effects", caption, figure)


@styled()
def trait_effects(of: Explanation, found: TraitEffects) -> Picture:
    rows, columns = _largest(found.effects)
    shown = found.effects[np.ix_(rows, columns)]
    figure = _heat_map(
        shown,
        _named(of.model.encoding.column_names, found.columns[rows]),
        _named(found.traits, columns),
        "Change in the effect",
        max(-shown.lower.min(), shown.upper.max(), _LEAST_REACH / 2),
    )
    caption = (
        "How the effect of each covariate (rows) changes with each trait (columns), given the "
        "other traits. Both are in standard deviations; a trait's level is set against all levels."
        + _dots(shown, of)
        + subset(len(rows), len(of.columns), "numeric covariates and levels")
        + subset(len(columns), len(found.traits), "numeric traits and levels")
    )
    return Picture("trait-effects", caption, figure)


@styled()
def association(of: Explanation, found: Association) -> Picture:
    shown = found.arranged(_MOST_PAIRED)
    names = _named(of.model.responses, shown.responses)
    caption = (
        "Correlations between the responses' latent scores that the rest of the model leaves."
        + _dots(shown.correlations, of)
        + subset(len(names), len(of.responses), "responses")
    )
    figure = _heat_map(shown.correlations, names, names, "Correlation", 1)
    return Picture("association", caption, figure)


def _largest(cells: Estimates) -> tuple[Ints, Ints]:
    """As many rows and columns as fit, in their own order."""
    squares = cells.value**2
    rows = leading(squares.sum(axis=1), _MOST_ROWS)
    return np.sort(rows), np.sort(leading(squares.sum(axis=0), _MOST_COLUMNS))


def _named(names: Sequence[str], places: Ints) -> list[str]:
    return [short(names[each]) for each in places]


def _dots(shown: Estimates, of: Explanation) -> str:
    return f" A dot marks a {of.percent} interval that leaves out zero." * shown.has_limits


def _heat_map(
    cells: Estimates, rows: Sequence[str], columns: Sequence[str], label: str, reach: float
) -> Figure:
    left, below = inches(rows), inches(columns)
    cell = min(0.28, (WIDTH - left - 0.8) / len(columns))
    height = max(max(cell, 0.115) * len(rows), 1.1)
    figure = Figure(figsize=(left + 0.8 + max(cell * len(columns), 0.8), below + 0.1 + height))
    axes = figure.subplots()
    mesh = axes.pcolormesh(cells.value, cmap="RdBu_r", vmin=-reach, vmax=reach, ec="white", lw=0.4)
    y, x = np.nonzero(cells.off_zero)
    axes.plot(x + 0.5, y + 0.5, "o", ms=2 + 6 * cell, mfc="black", mec="white", mew=0.4)
    size = 8 if cell > 0.2 else SMALL
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=90, size=size)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows, size=size)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    shrink = min(1, 2 / height)
    bar = figure.colorbar(mesh, shrink=shrink, aspect=9 * shrink * height, pad=0.02)
    bar.set_label(label, size=8)
    bar.ax.tick_params(labelsize=SMALL, length=2)
    return figure
