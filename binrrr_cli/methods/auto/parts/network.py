"""Small networks whose hidden units all responses share, averaged."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
lazy from scipy.sparse import csr_array, hstack

from binrrr_cli.core.arrays import pair_products
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import AnyFloats, Floats, Ints
from binrrr_cli.methods.auto.features.columns import HIGHEST_RANK, Columns, Ranks
from binrrr_cli.methods.auto.influence import Learner
from binrrr_cli.methods.auto.part import Setting
lazy from binrrr_cli.methods.auto.solvers.ensemble import Examples, train

_CONSTANT = 0.2  # the input that gives the hidden units their thresholds, beside rows of length 1
_MOST_HELD_OUT = 4000  # rows, enough to tell when to stop
_TABLE_UP_TO = 30  # cells for each one asked for: up to there, a full table is the quicker
_MOST_CURVED = 64  # dense columns; with more, hat functions are not worth their cost


@dataclass(frozen=True)
class _Network(Learner):
    usual_weight: ClassVar = 0.4
    learning_rates: ClassVar[tuple[float, float]]  # of the inward and the outward weights
    dropout: ClassVar[tuple[float, float]]  # of the inputs and the hidden units
    most_members: ClassVar[int]  # half as many in a trial; with dropout, their mean gains more

    inward: Floats  # (inputs, units), with the members' units side by side
    outward: Floats  # (q, units)
    intercepts: Floats
    epochs: int = field(default=0, repr=False)  # that a trial found best

    @staticmethod
    @abstractmethod
    def scaling(X: Any) -> Any: ...

    @staticmethod
    @abstractmethod
    def features(inputs: Any, X: AnyFloats) -> csr_array:
        """Rows of about unit length."""

    @classmethod
    def train(cls, problem: Problem, setting: Setting) -> Self:
        inputs, trial, held = cls.scaling(problem.X), setting.trials.get(cls.name), None
        if setting.held_out:
            some = setting.held_out.take(np.arange(min(len(setting.held_out.rows), _MOST_HELD_OUT)))
            held = Examples(cls._design(inputs, some.X), some.Y)
        examples = Examples(cls._design(inputs, problem.X), problem.Y)
        settings = np.array([cls.learning_rates, cls.dropout], np.float32)
        epochs = trial.epochs if isinstance(trial, cls) else None
        trained = train(examples, held, settings, epochs, cls.most_members, setting.rng)
        return cls(*trained, inputs=inputs)

    def logits(self, rows: Rows) -> Floats:
        return self._hidden(rows).astype(rows.precision) @ self.outward.T + self.intercepts

    def cell_logits(self, rows: Rows, at: Ints, columns: Ints) -> Floats:
        if len(at) * _TABLE_UP_TO > len(rows) * len(self.intercepts):
            return self.logits(rows)[at, columns]
        products = pair_products(self._hidden(rows), self.outward, at, columns)
        return products + self.intercepts[columns]

    def _hidden(self, rows: Rows) -> Floats:
        return np.maximum(self._design(self.inputs, rows.X) @ self.inward, 0)

    @classmethod
    def _design(cls, inputs: Any, X: AnyFloats) -> csr_array:
        constant = csr_array(np.full((X.shape[0], 1), _CONSTANT, np.float32))
        return hstack([cls.features(inputs, X), constant], format="csr")


_WEIGHTS = {
    "inward": "float[inputs, units]",
    "outward": "float[q, units]",
    "intercepts": "float[q]",
    "variances": "float[3, q]",
}


@dataclass(frozen=True)
class SparseNetwork(_Network):
    """With many columns for few rows, heavy dropout keeps it from learning the rows by heart."""

    name: ClassVar = "sparse_network"
    stored: ClassVar = {"inputs": "columns", **_WEIGHTS}
    records: ClassVar = {"columns": Columns}
    learning_rates: ClassVar = (0.35, 0.4)
    dropout: ClassVar = (0.2, 0.5)
    price: ClassVar = 0.001
    most_members: ClassVar = 6
    scaling = staticmethod(Columns.learn)

    @classmethod
    def suits(cls, problem: Problem) -> bool:
        return problem.rows.is_sparse

    @staticmethod
    def features(inputs: Columns, X: AnyFloats) -> csr_array:
        table = inputs.apply(X)
        lengths = np.sqrt(table.power(2).sum(axis=1) + 1)
        table.data /= np.repeat(lengths, np.diff(table.indptr))
        return table


@dataclass(frozen=True)
class Network(_Network):
    """A column comes as its rank and as hat functions of that, so one unit can draw any curve."""

    name: ClassVar = "network"
    stored: ClassVar = {"inputs": "ranks", **_WEIGHTS}
    records: ClassVar = {"ranks": Ranks}
    learning_rates: ClassVar = (0.5, 0.2)
    dropout: ClassVar = (0.0, 0.15)
    price: ClassVar = 0.003
    most_members: ClassVar = 2
    scaling = staticmethod(Ranks.learn)
    fewest_rows: ClassVar = 3000  # with fewer, the curved part does better

    @classmethod
    def suits(cls, problem: Problem) -> bool:
        return not problem.rows.is_sparse and len(problem.rows) >= cls.fewest_rows

    @staticmethod
    def features(inputs: Ranks, X: AnyFloats) -> csr_array:
        p, straight = X.shape[1], (inputs.apply(X).T / HIGHEST_RANK - 0.5) * 12**0.5
        if p > _MOST_CURVED:
            return csr_array(straight / p**0.5)
        hats, shares = inputs.terms(X)
        return hstack([csr_array(straight), hats], format="csr") / float(p + shares.sum()) ** 0.5
