"""What every method is given to fit."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from binrrr_cli.core.arrays import dense
from binrrr_cli.core.responses import Responses
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import AnyFloats, AnyLabels, Ints


@dataclass(frozen=True)
class Problem:
    """Training data. A method that needs no more reads `X`, `Y` and `groups`."""

    rows: Rows
    responses: Responses
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, X: AnyFloats, Y: AnyLabels, groups: Ints | None = None) -> Problem:
        return cls(Rows(X, () if groups is None else (groups,)), Responses(Y))

    @property
    def X(self) -> AnyFloats:
        """The covariates: finite, and in their own units."""
        return self.rows.X

    @property
    def Y(self) -> AnyLabels:
        """1 for yes, -1 for no, and 0 where a cell is not observed."""
        return self.responses.labels

    @property
    def groups(self) -> Ints | None:
        """An integer for each row. Rows that share one are never split between folds."""
        return self.rows.units

    @property
    def varies(self) -> bool:
        """Whether any covariate does."""
        X = self.X
        return bool(np.ptp(X, axis=0).any() if isinstance(X, np.ndarray) else X.count_nonzero())

    def take(self, rows: Ints) -> Problem:
        return Problem(self.rows.take(rows), self.responses.take(rows))

    def densified(self, *, X: bool, Y: bool) -> Problem:
        """With those of the two as dense arrays: the same problem, where they already are."""
        rows, responses = self.rows, self.responses
        if X and rows.is_sparse:
            rows = replace(rows, X=dense(rows.X, "the covariates"))
        if Y and not isinstance(self.Y, np.ndarray):
            grades = None if responses.grades is None else dense(responses.grades, "the grades")
            responses = replace(responses, labels=dense(self.Y, "the responses"), grades=grades)
        return (
            self if rows is self.rows and responses is self.responses else Problem(rows, responses)
        )

    def once[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Work that several methods need, done once. `key` must hold all that it depends on."""
        if key not in self._shared:
            self._shared[key] = compute()
        result: T = self._shared[key]
        return result
