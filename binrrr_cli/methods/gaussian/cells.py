"""The observed cells of Y, held as a full table or as a list, behind one set of operations."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from binrrr_cli.core.arrays import pair_products
from binrrr_cli.core.responses import as_table
from binrrr_cli.core.types import AnyLabels, Floats, Ints, Labels

# A table costs less than a list until about this many of its cells are empty for each one observed.
_TABLE_UP_TO = 12


class Cells(ABC):
    """Anything known cell by cell is an array shaped like `labels`."""

    labels: Floats  # ±1, and 0 at a table's unobserved cells
    shape: tuple[int, int]
    count: int

    @staticmethod
    def of(Y: AnyLabels) -> Cells:
        if isinstance(Y, np.ndarray) or Y.shape[0] * Y.shape[1] <= _TABLE_UP_TO * Y.nnz:
            return _Table(as_table(Y))
        return _List(Y)

    @abstractmethod
    def products(self, left: Floats, right: Floats) -> Floats:
        """`left @ right.T`, cell by cell."""

    @abstractmethod
    def matrix(self, values: Floats) -> Any:
        """The values as a matrix, to sum or multiply."""

    @abstractmethod
    def of_rows(self, per_row: Floats) -> Floats:
        """One value a row, for each of its cells."""

    @abstractmethod
    def of_columns(self, per_column: Floats) -> Floats:
        """One value a column, for each of its cells."""

    @abstractmethod
    def pick_all(self, table: Floats) -> Floats:
        """The cells, out of a full table."""

    @abstractmethod
    def table(self, values: Floats) -> Floats:
        """The values as a full table, with 0 where a cell is not observed."""

    @abstractmethod
    def places(self, flat: Ints) -> tuple[Ints, Ints]:
        """The rows and columns of these entries of the flattened `labels`."""

    def placed(self, values: Floats, rows: Ints, columns: Ints) -> Floats:
        """Values that are listed for all the observed cells, in any order."""
        if self.labels.ndim == 1:
            return values[np.lexsort((columns, rows))].astype(np.float32)
        table = np.zeros_like(self.labels)
        table[rows, columns] = values
        return table


class _Table(Cells):
    def __init__(self, Y: Labels) -> None:
        self.labels = np.ascontiguousarray(Y, np.float32)
        self.shape = (Y.shape[0], Y.shape[1])
        self.count = int(np.count_nonzero(Y))

    def products(self, left: Floats, right: Floats) -> Floats:
        return left @ right.T

    def matrix(self, values: Floats) -> Floats:
        return values

    def of_rows(self, per_row: Floats) -> Floats:
        return per_row[:, None]

    def of_columns(self, per_column: Floats) -> Floats:
        return per_column

    def pick_all(self, table: Floats) -> Floats:
        return table

    def table(self, values: Floats) -> Floats:
        return values

    def places(self, flat: Ints) -> tuple[Ints, Ints]:
        return np.divmod(flat, self.shape[1])


class _List(Cells):
    def __init__(self, Y: Any) -> None:
        self._pattern = Y
        self._rows = np.repeat(np.arange(Y.shape[0]), np.diff(Y.indptr))
        self._columns = Y.indices.astype(np.intp)
        self.labels = Y.data.astype(np.float32)
        self.shape, self.count = Y.shape, Y.nnz

    def products(self, left: Floats, right: Floats) -> Floats:
        return pair_products(left, np.ascontiguousarray(right), self._rows, self._columns)

    def matrix(self, values: Floats) -> Any:
        pattern = self._pattern
        return type(pattern)((values, pattern.indices, pattern.indptr), shape=self.shape)

    def of_rows(self, per_row: Floats) -> Floats:
        return per_row[self._rows]

    def of_columns(self, per_column: Floats) -> Floats:
        return per_column[self._columns]

    def pick_all(self, table: Floats) -> Floats:
        return table[self._rows, self._columns]

    def table(self, values: Floats) -> Floats:
        return self.matrix(values).toarray()

    def places(self, flat: Ints) -> tuple[Ints, Ints]:
        return self._rows[flat], self._columns[flat]
