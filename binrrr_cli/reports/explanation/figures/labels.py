"""Names beside their points, each clear of the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from binrrr_cli.core.types import Flags, Floats
from binrrr_cli.reports.explanation.figures.names import SMALL, short

_GAPS = (2, 8, 15, 24, 35, 50)  # points, between a name and its place
_TURNS = np.exp(2j * np.pi * np.arange(16) / 16)
_MARGIN = 1.2  # points, round each name
_CLEARANCE = 2  # points, between a name's line and other places
_LEADER_STEPS = np.linspace(0.1, 0.95, 12)[:, None, None]


class Label(NamedTuple):
    name: str
    place: Floats
    colour: str
    dot: float = 0  # the size of the mark that its place gets, if the name finds room


def set_labels(figure: Figure, axes: Axes, labels: Sequence[Label], marks: Floats) -> int:
    """Set the names in turn, and return how many found room. None covers another, its line or a
    named place, and each covers as few of the other `marks` as it can. This fixes the layout."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    point, frame = figure.dpi / 72, axes.get_window_extent().get_points()
    places = axes.transData.transform(np.reshape([each.place for each in labels], (-1, 2)))
    marks, kept_clear, taken = axes.transData.transform(marks), places, np.empty((0, 2, 2))
    gaps = np.repeat(_GAPS, len(_TURNS))
    ways = np.tile(np.c_[_TURNS.real, _TURNS.imag], (len(_GAPS), 1))
    for (name, place, colour, dot), own in zip(labels, places, strict=True):
        text = axes.text(0, 0, short(name), color=colour, size=SMALL, ha="center", va="center")
        half = np.divide(text.get_window_extent().size, 2) + _MARGIN * point
        ends = own + ways * gaps[:, None] * point
        centres = ends + half * np.clip(2 * ways, -1, 1)
        boxes = np.stack([centres - half, centres + half], axis=1)
        leaders = own + _LEADER_STEPS * (ends - own)
        is_free = (
            _holds(frame[None], boxes.reshape(-1, 2)).reshape(-1, 2).all(axis=1)
            & ~_meet(boxes, taken).any(axis=1)
            & ~_holds(boxes, kept_clear).any(axis=1)
            & ~_holds(taken, leaders.reshape(-1, 2)).reshape(-1, len(boxes)).any(axis=0)
            & ~_passes(own, ends, places, _CLEARANCE * point)  # it would seem to end there
        )
        if not is_free.any():
            text.remove()
            continue
        outwards = ways @ place / max(np.hypot(*place), 1e-300)
        # A name without a line is read as that of the nearest mark.
        crowded = _holds(boxes + _GAPS[0] * point * np.array([[-1], [1]]), marks).sum(axis=1)
        costs = gaps + 8 * _holds(boxes, marks).sum(axis=1) + 4 * crowded - 2 * outwards
        best = np.where(is_free, costs, np.inf).argmin()
        centre, end = axes.transData.inverted().transform([centres[best], ends[best]])
        text.set(position=centre, zorder=5, bbox={"fc": "white", "alpha": 0.7, "pad": 0, "lw": 0})
        taken = np.r_[taken, boxes[best : best + 1]]
        axes.plot(*place, "o", color=colour, ms=dot, mew=0, scalex=False, scaley=False)
        if gaps[best] > _GAPS[0]:
            axes.plot(*np.c_[place, end], color=colour, lw=0.4, scalex=False, scaley=False)
            kept_clear = np.r_[kept_clear, leaders[:, best]]
    return len(taken)


def _passes(start: Floats, ends: Floats, places: Floats, reach: float) -> Flags:
    """Whether the line to each end comes that near to a place that is not at its start."""
    lines, others = ends - start, places - start
    others = others[np.hypot(*others.T) > reach]
    along = lines @ others.T / (lines**2).sum(axis=1, keepdims=True)
    apart = np.linalg.norm(others - along.clip(0, 1)[..., None] * lines[:, None], axis=2)
    return apart.min(axis=1, initial=np.inf) < reach


def _meet(boxes: Floats, others: Floats) -> Flags:
    """(boxes, others), where each is its lower and its upper corner."""
    on_each_axis = (boxes[:, None, 0] < others[:, 1]) & (boxes[:, None, 1] > others[:, 0])
    return on_each_axis[..., 0] & on_each_axis[..., 1]


def _holds(boxes: Floats, points: Floats) -> Flags:
    return _meet(boxes, np.stack([points, points], axis=1))
