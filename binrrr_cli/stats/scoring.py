"""Scores of held-out cells, with standard errors that take rows or groups as independent."""

import math
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import stdtrit

from binrrr_cli.core.types import Flags, Floats, Ints, Labels
from binrrr_cli.stats.metrics import log_losses


@dataclass(frozen=True)
class Estimate:
    """A value, and each independent unit's share in its error. Differences are paired."""

    value: float
    influence: Floats

    @classmethod
    def mean(cls, values: Floats, units: Ints) -> Estimate:
        mean, present = float(values.mean()), np.bincount(units) > 0
        return cls(mean, np.bincount(units, values - mean)[present] / len(values))

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.influence - other.influence)

    @property
    def se(self) -> float:
        count = len(self.influence)
        return math.sqrt(count / (count - 1) * (self.influence**2).sum()) if count > 1 else math.nan

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return float(stdtrit(len(self.influence) - 1, 0.975)) * self.se

    @property
    def is_clear(self) -> bool:
        """Whether the 95% interval lies above 0."""
        return self.value > max(self.margin, 1e-9)


@dataclass(frozen=True)
class HeldOutCells:
    """Observed cells: for each its label, response, independent unit and fold."""

    labels: Labels
    responses: Ints
    units: Ints
    folds: Ints
    new_responses: bool = False  # the units are the responses, a sample of those to be predicted

    def __getitem__(self, which: slice | np.ndarray) -> HeldOutCells:
        parts = self.labels[which], self.responses[which], self.units[which], self.folds[which]
        return HeldOutCells(*parts, self.new_responses)


@dataclass(frozen=True)
class Scores:
    """The first three are means over cells. The others set a response's yeses against its noes:
    they are means over folds, of the mean over the responses that have both in the fold."""

    log_loss: Estimate
    error: Estimate
    brier: Estimate
    auc: Estimate
    average_precision: Estimate
    tjur: Estimate

    @classmethod
    def of(cls, probabilities: Floats, cells: HeldOutCells) -> Scores:
        is_yes = cells.labels > 0
        return cls(
            log_loss(probabilities, cells),
            Estimate.mean((probabilities > 0.5) != is_yes, cells.units),
            Estimate.mean((probabilities - is_yes) ** 2, cells.units),
            *_contrasts(probabilities, cells),
        )


def log_loss(probabilities: Floats, cells: HeldOutCells) -> Estimate:
    return Estimate.mean(log_losses(probabilities, cells.labels), cells.units)


def _contrasts(probabilities: Floats, cells: HeldOutCells) -> list[Estimate]:
    present = np.bincount(cells.units) > 0
    values, influence = [], np.zeros((3, len(present)))
    for fold in np.flatnonzero(np.bincount(cells.folds)):
        held = cells[within := cells.folds == fold]
        responses = held.responses - held.responses.min()
        ranked = _Ranking(probabilities[within], held.labels > 0, responses)
        if not (scored := ranked.sizes.min(axis=1) > 0).any():
            continue
        found = ranked.auc(), ranked.average_precision(), ranked.tjur()
        values.append([own[scored].mean() for own, _ in found])
        for total, mean, (own, shares) in zip(influence, values[-1], found, strict=True):
            if cells.new_responses:
                shares = (own - mean)[responses] / ranked.sizes.sum(axis=1)[responses]
            total += np.bincount(held.units, shares * scored[responses], len(total)) / scored.sum()
    if not values:
        return [Estimate(math.nan, np.zeros(0))] * 3
    means, influence = np.mean(values, axis=0).tolist(), influence[:, present] / len(values)
    return list(map(Estimate, means, influence, strict=True))


class _Ranking:
    """One fold's cells. A score gives each response's value, and each cell's influence on it."""

    def __init__(self, probabilities: Floats, is_yes: Flags, responses: Ints) -> None:
        self._probabilities, self._is_yes, self._responses = probabilities, is_yes, responses
        self.sizes = _by_class(responses, is_yes)
        self._side = is_yes.astype(np.intp)
        self._alike = self.sizes[responses, self._side]  # cells of the same response and class
        # One sort ranks all the responses. It counts probabilities within about 1e-12 as tied.
        keys, self._run = np.unique(2 * responses + probabilities.round(12), return_inverse=True)
        self._owner = (keys // 2).astype(np.intp)  # the response of each run of tied cells
        self._tied = _by_class(self._run, is_yes)

    def _up_to(self, by_run: Floats) -> Floats:
        """Sums over a response's runs, from its lowest probability to each one's own."""
        sums = by_run.cumsum(axis=0)
        return sums - (sums - by_run)[np.searchsorted(self._owner, self._owner)]

    def auc(self) -> tuple[Floats, Floats]:
        """With DeLong's influences."""
        responses, other = self._responses, 1 - self._side
        below = (self._up_to(self._tied) - self._tied / 2)[self._run, other]
        share_below = below / np.maximum(self.sizes[responses, other], 1)
        in_order = np.where(self._is_yes, share_below, 1 - share_below)
        aucs = np.bincount(responses, in_order / self._alike) / 2
        return aucs, (in_order - aucs[responses]) / self._alike

    def average_precision(self) -> tuple[Floats, Floats]:
        """The mean, over the yeses, of the share of yes among the cells ranked at least as high."""
        above = self.sizes[self._owner] - self._up_to(self._tied) + self._tied
        found, count = self._tied[:, 1], above.sum(axis=1)
        precision, yeses = above[:, 1] / count, np.maximum(self.sizes[:, 1], 1)
        values = np.bincount(self._owner, found * precision) / yeses
        # A cell moves the precision at each yes that it is not below; a yes also adds its own.
        moved = self._up_to(np.c_[-precision, 1 - precision] * (found / count)[:, None])
        moved[:, 1] += precision - values[self._owner]
        return values, moved[self._run, self._side] / yeses[self._responses]

    def tjur(self) -> tuple[Floats, Floats]:
        """The mean probability of the yeses, less that of the noes."""
        sums = _by_class(self._responses, self._is_yes, self._probabilities)
        means = sums / np.maximum(self.sizes, 1)
        off = self._probabilities - means[self._responses, self._side]
        return means[:, 1] - means[:, 0], np.where(self._is_yes, off, -off) / self._alike


def _by_class(codes: Ints, is_yes: Flags, weights: Floats | None = None) -> np.ndarray:
    """Counts or sums for each code, as (no, yes)."""
    return np.bincount(2 * codes + is_yes, weights, 2 * codes.max() + 2).reshape(-1, 2)
