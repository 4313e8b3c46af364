"""What every method takes and returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from binrrr_cli.core.arrays import pair_products
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.links import logistic, logit

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[Any]  # float64, or float32 inside a fitting loop
Ints: TypeAlias = NDArray[np.integer]
Labels: TypeAlias = NDArray[np.int8]  # +1 yes, -1 no, 0 not observed
# Completion may list the observed cells alone, as a sparse array of ±1.
AnyLabels: TypeAlias = "Labels | csr_array"
Diagnostics: TypeAlias = dict[str, float | int | str | bool]

T = TypeVar("T")


@dataclass(frozen=True)
class Problem:
    """Training data: finite covariates in their own units, and labels.

    `groups` gives each row an integer; rows that share one are never split between folds.
    """

    X: Floats
    Y: AnyLabels
    groups: Ints | None = None
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def take(self, rows: Ints) -> Problem:
        groups = None if self.groups is None else self.groups[rows]
        return Problem(self.X[rows], self.Y[rows], groups)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Work that several methods need, done once. `key` must hold all that it depends on."""
        if key not in self._shared:
            self._shared[key] = compute()
        result: T = self._shared[key]
        return result


@dataclass(frozen=True)
class Effects:
    """The linear part of a fit, per unit of each column of X."""

    intercepts: Floats  # (q,)
    slopes: Floats  # (p, q)
    lower: Floats | None = None  # (p, q) credible limits, where the method has a posterior
    upper: Floats | None = None
    loadings: Floats | None = None  # (k, q) on standard normal row factors
    switched: float | None = None  # the share of switched labels, where it is learned


class Fit(ABC):
    """A fitted method. Subclasses are dataclasses of arrays, plain values and other dataclasses,
    which is what lets a model file store them without pickle.

    `given` holds the labels known for the rows of X. A method with row factors uses them; the
    result is always the model's probability, for the known cells too.
    """

    @abstractmethod
    def probabilities(self, X: Floats, given: AnyLabels | None = None) -> Floats:
        """P(yes), of shape (rows, responses)."""

    def scores(self, X: Floats, given: AnyLabels | None = None) -> Floats:
        """Positive where the prediction is yes."""
        return logit(self.probabilities(X, given))

    def cell_probabilities(self, X: Floats, given: AnyLabels, rows: Ints, columns: Ints) -> Floats:
        """P(yes) at the listed cells alone."""
        return self.probabilities(X, given)[rows, columns]

    def interval(
        self, X: Floats, level: float, given: AnyLabels | None = None
    ) -> tuple[Floats, Floats]:
        """Equal-tailed credible limits for each probability."""
        raise InputError("this method has no posterior, so no intervals; fit with --method auto")

    def effects(self, level: float) -> Effects:
        raise InputError("this method has no coefficients to explain; fit with --method auto")

    def diagnostics(self) -> Diagnostics:
        """Named facts about how the fit went, such as `acceptance` or `rank`."""
        return {}


@dataclass(frozen=True)
class PointFit(Fit):
    """One matrix of slopes under the logistic link."""

    intercepts: Floats
    slopes: Floats
    facts: Diagnostics = field(default_factory=dict)

    def scores(self, X: Floats, given: AnyLabels | None = None) -> Floats:
        return self.intercepts + X @ self.slopes

    def probabilities(self, X: Floats, given: AnyLabels | None = None) -> Floats:
        return logistic(self.scores(X))

    def cell_probabilities(self, X: Floats, given: AnyLabels, rows: Ints, columns: Ints) -> Floats:
        return logistic(self.intercepts[columns] + pair_products(X, self.slopes.T, rows, columns))

    def effects(self, level: float) -> Effects:
        return Effects(self.intercepts, self.slopes)

    def diagnostics(self) -> Diagnostics:
        return self.facts
