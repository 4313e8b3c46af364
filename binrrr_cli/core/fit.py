"""What every method returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from binrrr_cli.core.arrays import by_row_blocks, dense, pair_products
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.links import logistic, logit
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import AnyLabels, Diagnostics, Floats, Ints


@dataclass(frozen=True)
class Effects:
    """The linear part of a fit, per unit of each column of X."""

    intercepts: Floats  # (q,)
    slopes: Floats  # (p, q)
    lower: Floats | None = None  # (p, q) credible limits, where the method has a posterior
    upper: Floats | None = None
    loadings: Floats | None = None  # (k, q) on standard normal row factors
    switched: float | None = None  # the share of switched labels, where it is learned


class Prediction(ABC):
    """What a fit says of some rows. Every result has the shape (rows, responses)."""

    @abstractmethod
    def probabilities(self) -> Floats:
        """P(yes): always the model's, for the cells that were given too."""

    def scores(self) -> Floats:
        """Positive where the prediction is yes."""
        return logit(self.probabilities())

    def at_cells(self, at: Ints, columns: Ints) -> Floats:
        """P(yes) at the cells `[at, columns]` alone."""
        return self.probabilities()[at, columns]

    @abstractmethod
    def interval(self, level: float) -> tuple[Floats, Floats]:
        """Equal-tailed credible limits for each probability."""

    @abstractmethod
    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """(rows, count, responses): probabilities from the posterior, joint within each row.
        Given one such draw, the row's responses are independent."""


class Fit(ABC):
    """A fitted method. A subclass that sees only covariates need write only `probabilities`.

    `given` holds the labels known for the rows, which a method with row factors uses.
    """

    @abstractmethod
    def probabilities(self, X: Floats, given: AnyLabels | None = None) -> Floats:
        """P(yes) from covariates alone, of shape (rows, responses)."""

    def scores(self, X: Floats, given: AnyLabels | None = None) -> Floats:
        """Positive where the prediction is yes."""
        return logit(self.probabilities(X, given))

    def interval(
        self, X: Floats, level: float, given: AnyLabels | None = None
    ) -> tuple[Floats, Floats]:
        """Equal-tailed credible limits for each probability."""
        raise InputError("this method has no posterior, so no intervals; fit with --method auto")

    def probability_draws(self, X: Floats, count: int, rng: np.random.Generator) -> Floats:
        """See `Prediction.draws`."""
        raise InputError("this method has no posterior to draw from; fit with --method auto")

    def predict(self, rows: Rows, given: AnyLabels | None = None) -> Prediction:
        """From all that is known of the rows."""
        return _FromCovariates(self, dense(rows.X, "the covariates"), given)

    def cell_probabilities(
        self, rows: Rows, given: AnyLabels | None, at: Ints, columns: Ints
    ) -> Floats:
        """P(yes) at the cells `[at, columns]` alone."""
        return self.predict(rows, given).at_cells(at, columns)

    def effects(self, level: float) -> Effects:
        raise InputError("this method has no coefficients to explain; fit with --method auto")

    def diagnostics(self) -> Diagnostics:
        """Named facts about how the fit went, such as `acceptance` or `rank`."""
        return {}


@dataclass(frozen=True)
class _FromCovariates(Prediction):
    fit: Fit
    X: Floats
    given: AnyLabels | None

    def probabilities(self) -> Floats:
        return self.fit.probabilities(self.X, self.given)

    def scores(self) -> Floats:
        return self.fit.scores(self.X, self.given)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        return self.fit.interval(self.X, level, self.given)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        return self.fit.probability_draws(self.X, count, rng)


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

    def predict(self, rows: Rows, given: AnyLabels | None = None) -> Prediction:
        return _FromCovariates(self, rows.X, given)  # a sparse X can stay so

    def cell_probabilities(
        self, rows: Rows, given: AnyLabels | None, at: Ints, columns: Ints
    ) -> Floats:
        if rows.is_sparse:
            products = by_row_blocks(
                at,
                len(rows),
                self.slopes.shape[1],
                lambda block, cells: (rows.X[block] @ self.slopes)[
                    at[cells] - block.start, columns[cells]
                ],
            )
        else:
            products = pair_products(rows.X, self.slopes.T, at, columns)
        return logistic(self.intercepts[columns] + products)

    def effects(self, level: float) -> Effects:
        return Effects(self.intercepts, self.slopes)

    def diagnostics(self) -> Diagnostics:
        return self.facts
