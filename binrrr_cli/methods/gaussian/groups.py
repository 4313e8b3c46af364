"""Random effects of groups, fitted together with the slopes (docs/model.md, eqs. 10 and 11).

A group's effects on the responses are N(0, ν·Σ), with the slopes' own Σ. So in the responses'
basis they are independent, with variance ν, and every array here is in that basis. Noise that a
row's responses share is the effect of a group of one row.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.gaussian.prior import mackay_ratio

_LEAST_MEAN_SIZE = 1.5  # of a row's group; below this, no variance is misjudged by much
_LEAST_VARIANCE = 1e-4  # of ν, relative to its first value
_LEAST_DETERMINED = 0.05  # of λ; the difference in eq. 11 is approximate, and may come out below 0


def modelled(rows: Rows) -> dict[int, Ints]:
    """The groupings that get effects: those that a new row can join, and others if they matter."""
    lasting = rows.lasting or [0] * len(rows.groups)
    return {
        at: codes
        for at, codes in enumerate(rows.groups)
        if lasting[at] or (np.bincount(codes) ** 2).sum() >= _LEAST_MEAN_SIZE * len(codes)
    }


class Level:
    """One grouping of the rows, with its effects u and their variance ν."""

    def __init__(self, codes: Ints | None, rows: int, responses: int, variance: float) -> None:
        """Without `codes`, each row is a group."""
        self.codes, self.variance = codes, variance
        self.count = rows if codes is None else int(codes.max()) + 1
        self.effects = np.zeros((self.count, responses), np.float32)
        self._least_variance = _LEAST_VARIANCE * variance
        self._members = None if codes is None else _indicators(codes, self.count)

    def of_rows(self, per_group: Floats) -> Floats:
        return per_group if self.codes is None else per_group[self.codes]

    def sums(self, per_row: Floats) -> Floats:
        return per_row if self._members is None else self._members @ per_row

    def means(self, per_row: Floats) -> Floats:
        """Weighted by the rows' curvatures."""
        return per_row if self.codes is None else self.sums(self._shares * per_row)

    def shared_out(self, per_group: Floats) -> Floats:
        """The transpose of `means`."""
        return per_group if self.codes is None else self._shares * per_group[self.codes]

    def weigh_rows(self, weights: Floats) -> None:
        self._shares = (weights / self.of_rows(self.sums(weights)))[:, None]

    def lies_within(self, other: Level) -> bool:
        if self.codes is None or other.codes is None:
            return self.codes is None
        outer = np.zeros(self.count, np.intp)
        outer[self.codes] = other.codes
        return bool((outer[self.codes] == other.codes).all())


class Groups:
    """All the groupings of a regression, from the coarsest to the finest. There may be none."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self.levels = sorted(levels, key=lambda level: (level.count, level.codes is None))
        self._inner = [
            [finer for finer in range(at + 1, len(levels)) if self.levels[finer].lies_within(level)]
            for at, level in enumerate(self.levels)
        ]
        self.shrinkages: list[Floats] = []  # λ of each level, (groups, directions)

    def __bool__(self) -> bool:
        return bool(self.levels)

    def weigh(self, row_weights: Floats, precisions: Floats) -> None:
        """λ = ν·P/(1 + ν·P) for each group, whose precision P is less for each level within it."""
        shrinkages: dict[int, Floats] = {}
        for at, level in reversed(list(enumerate(self.levels))):
            level.weigh_rows(row_weights)
            per_row = row_weights[:, None] * precisions
            for finer in self._inner[at]:
                per_row *= 1 - self.levels[finer].of_rows(shrinkages[finer])
            signal = np.float32(level.variance) * level.sums(per_row)
            shrinkages[at] = signal / (1 + signal)
        self.shrinkages = [shrinkages[at] for at in range(len(self.levels))]

    def conditional_variances(self) -> list[Floats]:
        """Of each level's effects, were all else known: ν·(1 - λ)."""
        return [np.float32(level.variance) * (1 - shrinkage) for level, shrinkage in self._pairs()]

    def absorb(self, scores: Floats, own: Sequence[Floats] = ()) -> tuple[Floats, list[Floats]]:
        """What is left of a change in the scores once each level has taken up its share λ of it,
        and has moved by `own` too; and the levels' whole moves."""
        moves = []
        for at, (level, shrinkage) in enumerate(self._pairs()):
            moves.append((own[at] if own else 0) - shrinkage * level.means(scores))
            scores = scores + level.of_rows(moves[-1])
        return scores, moves

    def absorb_transposed(self, on_scores: Floats, on_moves: Sequence[Floats]) -> list[Floats]:
        """From gradients in the results of `absorb` to those in its `scores` and each of `own`."""
        on_own = []
        for (level, shrinkage), on_move in reversed(
            list(zip(self._pairs(), on_moves, strict=True))
        ):
            on_own.append(on_move + level.sums(on_scores))
            on_scores = on_scores - level.shared_out(shrinkage * on_own[-1])
        return [on_scores, *reversed(on_own)]

    def spread(self, of_slopes: Floats, of_group_means: Sequence[Floats | None]) -> Floats:
        """The variance of each row's score, from that which the slopes give it and its groups'
        mean scores (eq. 11). It also finds the effects' own variances."""
        spread = of_slopes
        self.uncertainties, self.overlaps = [], []
        own: list[Floats] = []  # the variance that each level's effects add
        for at, (level, shrinkage) in enumerate(self._pairs()):
            of_mean = of_group_means[at]
            within: Any = 0 if of_mean is None else of_slopes - level.of_rows(of_mean)
            within = within + sum(
                each for outer, each in enumerate(own) if at not in self._inner[outer]
            )
            shared = np.maximum(level.means(spread - within), 0)
            left = 1 - shrinkage
            determined = shrinkage - shrinkage**2 * shared / np.float32(level.variance)
            self.uncertainties.append(1 - np.maximum(determined, _LEAST_DETERMINED * shrinkage))
            self.overlaps.append(shared * (1 - left * left))
            overlap, left = level.of_rows(self.overlaps[-1]), level.of_rows(left)
            own.append(np.float32(level.variance) * left)
            spread = known_group_spread(spread, overlap, left, level.variance)
        return spread

    def whitened(self) -> list[Floats]:
        return [level.effects / np.float32(level.variance**0.5) for level in self.levels]

    def learn(self, relative_to: float) -> None:
        """Update each ν, where Σ is about to grow by the factor `relative_to`."""
        for level, effects, uncertainty in zip(
            self.levels, self.whitened(), self.uncertainties, strict=True
        ):
            ratio = mackay_ratio(float(np.vdot(effects, effects)), float((1 - uncertainty).sum()))
            level.variance = max(level.variance * ratio / relative_to, level._least_variance)

    def _pairs(self) -> list[tuple[Level, Floats]]:
        return list(zip(self.levels, self.shrinkages, strict=True))


def known_group_spread(spread: Floats, overlap: Floats, left: Floats, variance: float) -> Floats:
    """Eq. 11. A known group's effect makes up for part of the slopes' error, and adds its own."""
    return np.maximum(spread - overlap, spread * left * left) + np.float32(variance) * left


def _indicators(codes: Ints, count: int) -> Any:
    ones = np.ones(len(codes), np.float32)
    return csr_array((ones, (codes, np.arange(len(codes)))), shape=(count, len(codes)))
