"""Asking a model about rows that differ only in some of their covariates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from binrrr_cli.analysis.model import Model
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Flags, Floats, Ints
from binrrr_cli.methods.auto.blend.mixture import Blend, Mixture
from binrrr_cli.methods.auto.factors import Beliefs
from binrrr_cli.methods.auto.fit import AutoFit

_MOST_ROWS, _FEWEST_ROWS, _MOST_NUMBERS = 1000, 8, 2**19  # of the background
_MOST_STUDIED, _MOST_STUDIED_IF_SPARSE = 300, 100
_SPARSE_COST = 4  # of a row, relative to a dense one


class Change(NamedTuple):
    columns: Ints  # of X
    values: Floats  # (1 or rows, columns)

    @classmethod
    def of_number(cls, column: int, values: Floats | float) -> Change:
        return cls(np.array([column]), np.reshape(values, (-1, 1)))

    @classmethod
    def to_each_level(cls, columns: slice) -> list[Change]:
        own = np.r_[columns]
        return [cls(own, (own == level)[None].astype(float)) for level in own]


@dataclass(frozen=True)
class Probe:
    model: Model

    @property
    def auto(self) -> AutoFit | None:
        return self.model.fit if isinstance(self.model.fit, AutoFit) else None

    @property
    def blend(self) -> Blend | None:
        return self.auto.blend if self.auto else None

    @cached_property
    def loadings(self) -> Beliefs | None:
        """(responses, row factors), or None without any."""
        if self.auto is None or not self.auto.factors.count:
            return None
        return self.auto.factors.loadings.take(np.arange(self.auto.factors.count) + 1)

    @cached_property
    def observed(self) -> Ints:
        """The responses, but for those that have no label and are predicted from their kin."""
        kriging = self.auto.kriging if self.auto else None
        return np.arange(len(self.model.responses)) if kriging is None else kriging.observed

    def rng(self) -> np.random.Generator:
        """A fresh one, so that no result depends on what else was asked."""
        return np.random.default_rng(self.model.seed)

    @cached_property
    def means(self) -> Floats:
        return self.model.encoding.imputer.scaling.centre

    @cached_property
    def two_valued(self) -> Flags:
        """Only such a column reaches the largest variance that its mean and range allow."""
        encoding = self.model.encoding
        lowest, highest = encoding.quantiles[[0, -1]]
        return encoding.spread**2 >= 0.99 * (self.means - lowest) * (highest - self.means)

    def values(self, column: int) -> Floats:
        """Those that a numeric column takes, in rising order."""
        encoding = self.model.encoding
        quantiles, mean = encoding.quantiles[:, column], self.means[column]
        if self.two_valued[column]:
            return np.unique(quantiles[[0, -1]])
        if encoding.sparse and quantiles[0] == 0 == quantiles[len(quantiles) * 9 // 10]:
            return np.array([0, mean + encoding.spread[column] ** 2 / mean])  # a usual non-zero
        return np.unique(quantiles)

    @cached_property
    def background(self) -> Floats:
        return self.made_up(_MOST_ROWS)

    def made_up(self, most: int) -> Floats:
        """Rows of X that are distributed about as the training rows were."""
        encoding = self.model.encoding
        if not encoding.names:
            return np.zeros((most, 0))
        count = int(np.clip(_MOST_NUMBERS // len(self.means), _FEWEST_ROWS, most))
        X, (lowest, highest) = encoding.made_up(count), encoding.quantiles[[0, -1]]
        # A stored quantile is the mean of some values, and so may lie between the only two.
        is_high = self.rng().uniform(lowest, highest, X.shape) < X
        return np.where(self.two_valued, np.where(is_high, highest, lowest), X)

    def changed(self, base: Floats, changes: Sequence[Change]) -> Rows:
        """A copy of the base rows for each change in turn."""
        encoding = self.model.encoding
        if not encoding.sparse:
            X = np.tile(base, (len(changes), 1, 1))
            for copy, (columns, values) in zip(X, changes, strict=True):
                copy[:, columns] = values
            return encoding.rows_of(X.reshape(-1, base.shape[1]))
        cells = []
        for at, (columns, values) in enumerate(changes):
            steps = values - base[:, columns]
            rows, own = steps.nonzero()
            cells.append((steps[rows, own], at * len(base) + rows, columns[own]))
        steps, *places = map(np.concatenate, zip(*cells, strict=True))
        copies = csr_array(base)[np.tile(np.arange(len(base)), len(changes))]
        return encoding.rows_of(copies + csr_array((steps, tuple(places)), copies.shape))

    @cached_property
    def weight(self) -> float:
        """The sum of the parts' weights. Below 1, the blend draws them towards prevalence."""
        return sum(self.blend.weights.values()) if self.blend else 0.0

    def view(self, rows: Rows) -> Mixture:
        """What the parts say of the covariates alone, with no effect of a group or a place. Their
        weights sum to 1 here: a difference in the blend's own scores is `weight` times as large."""
        return self._unshrunk.view(rows.as_bare())

    @cached_property
    def _unshrunk(self) -> AutoFit:
        assert self.auto is not None and self.blend is not None
        first = self.blend.parts[0].name
        weights = {
            name: weight / self.weight if self.weight else float(name == first)
            for name, weight in self.blend.weights.items()
        }
        return replace(self.auto, blend=replace(self.blend, weights=weights))

    @property
    def most_studied(self) -> int:
        """The number of covariates that get intervals and curves."""
        return _MOST_STUDIED_IF_SPARSE if self.model.encoding.sparse else _MOST_STUDIED

    def affordable(self, copies: int, rows: int) -> int:
        """The base rows whose copies come to `rows`, or to fewer where rows cost more."""
        q = len(self.model.responses)
        if self.model.encoding.sparse:
            cost = max(q / 256, _SPARSE_COST)
        else:
            cost = max((q + len(self.means)) / 256, 1)
        return int(np.clip(rows / cost / max(copies, 1), 2, _MOST_ROWS))
