"""Data kept from a method, and its predictions of them: for `evaluate`, `certify` and studies."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from binrrr_cli.core.arrays import by_row_blocks
from binrrr_cli.core.fit import Fit, Prediction
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.types import AnyLabels, Flags, Floats, Ints, Labels
from binrrr_cli.data.dataset import Dataset
from binrrr_cli.data.encoding import Encoding, encode
from binrrr_cli.data.inputs import Inputs


class Observed(NamedTuple):
    """The observed cells of a Y, row by row."""

    rows: Ints
    responses: Ints
    labels: Labels

    @classmethod
    def of(cls, Y: AnyLabels) -> Observed:
        cells = csr_array(Y).sorted_indices().tocoo()
        return cls(cells.row, cells.col, cells.data).take(cells.data != 0)

    def take(self, which: Any) -> Observed:
        return Observed(self.rows[which], self.responses[which], self.labels[which])


@dataclass(frozen=True)
class Holdout:
    """Training data, beside the rows and the cells that were taken from them.

    Every method gets the one `problem`, whose encoding has seen only the training rows.
    """

    training: Dataset
    new: Dataset  # the held-out rows; there may be none
    hidden: Observed | None = None  # the cells that the training rows lost
    plain: bool = False  # as for `encode`

    @classmethod
    def of(
        cls,
        data: Dataset,
        held: Flags | None = None,
        *,
        unused: Flags | bool = False,
        plain: bool = False,
    ) -> Holdout:
        """With the rows `held` out, or none. Nor does it train on those that are `unused`."""
        if held is None:
            return cls(data, data.take(np.arange(0)), plain=plain)
        training, new = np.flatnonzero(~(held | unused)), np.flatnonzero(held)
        return cls(data.take(training), data.take(new), plain=plain)

    def hiding(self, cells: Observed) -> Holdout:
        """With those cells of the training rows not observed, and their grades unknown."""
        data = self.training
        grades = None if data.grades is None else _without(data.grades, cells)
        training = replace(data, Y=_without(data.Y, cells), grades=grades)
        return replace(self, training=training, hidden=cells)

    @cached_property
    def _encoded(self) -> tuple[Encoding, Problem]:
        return encode(self.training, self.plain)

    @property
    def problem(self) -> Problem:
        return self._encoded[1]

    def predict_new(self, fit: Fit) -> Prediction:
        """Every cell of the held-out rows."""
        return self._encoded[0].predict(fit, self.new.inputs)

    def predict_training(self, fit: Fit) -> Prediction:
        """Every cell of the training rows, from what is left of their responses too."""
        return fit.predict(self.problem.rows.as_trained(), self.training.Y)

    def probabilities(self, fit: Fit) -> Floats:
        """For the hidden cells or, without any, the new rows' observed cells; in their order."""
        if self.hidden is None:
            encoding = self._encoded[0]
            return at_observed(self.new, lambda rows, at: encoding.predict(fit, rows).at_cells(*at))
        rows, (at, responses, _) = self.problem.rows.as_trained(), self.hidden
        return fit.cell_probabilities(rows, self.training.Y, at, responses)


def at_observed(data: Dataset, predict: Callable[[Inputs, tuple[Ints, Ints]], Floats]) -> Floats:
    """`predict(rows, cells)` for the observed cells, in blocks of rows that bound its memory."""
    at, responses, _ = Observed.of(data.Y)

    def in_block(rows: slice, cells: Ints) -> Floats:
        return predict(data.inputs.take(rows), (at[cells] - rows.start, responses[cells]))

    return by_row_blocks(at, len(data.inputs), len(data.responses), in_block)


def _without(values: Any, cells: Observed) -> Any:
    """A dense or sparse matrix with 0 in those cells."""
    if isinstance(values, np.ndarray):
        values = values.copy()
        values[cells.rows, cells.responses] = 0
        return values
    marks = np.ones(len(cells.rows), values.dtype)
    return values - values * coo_array((marks, (cells.rows, cells.responses)), values.shape).tocsr()
