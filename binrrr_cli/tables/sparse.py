"""Columns that are kept as a sparse matrix."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Sparse


@dataclass(frozen=True)
class SparseColumns:
    """Numeric columns that are mostly 0, such as the bits of a fingerprint."""

    names: tuple[str, ...]
    values: Sparse

    @classmethod
    def of(cls, names: Sequence[str], matrix: Any) -> SparseColumns:
        if matrix.dtype.kind not in "biuf":
            raise InputError(f"a sparse matrix must hold real numbers, not {matrix.dtype}")
        values = csr_array(matrix, dtype=matrix.dtype if matrix.dtype.kind == "f" else np.float32)
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
        return cls(tuple(names), values)

    def select(self, names: Iterable[str]) -> SparseColumns | None:
        place_of = {name: place for place, name in enumerate(self.names)}
        kept = tuple(name for name in names if name in place_of)
        if not kept or kept == self.names:
            return self if kept else None
        return SparseColumns.of(kept, self.values[:, [place_of[name] for name in kept]])

    def take(self, rows: Any) -> SparseColumns:
        return SparseColumns(self.names, self.values[rows])


def padded(values: Any, rows: int, columns: int) -> Any:
    """An array or a sparse matrix, with further rows and columns of 0."""
    if isinstance(values, np.ndarray):
        return np.pad(values, ((0, rows), (0, columns)))
    values = values.copy()
    values.resize((values.shape[0] + rows, values.shape[1] + columns))
    return values
