"""A logistic regression for each response on sparse columns, of which a few may matter greatly.

The slopes' prior is a mixture of normals whose shares are learned. See docs/scale.md.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from binrrr_cli.core.problem import Problem
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats
from binrrr_cli.methods.auto.features.columns import Columns
from binrrr_cli.methods.auto.part import Part, Setting, View
from binrrr_cli.methods.auto.ties import Tie, TiedDoubt
lazy from binrrr_cli.methods.auto.solvers.mixture import regress

_MOST_SLOPES = 2**24  # each is stored, with its variance


@dataclass(frozen=True)
class SparseLinear(Part):
    name: ClassVar = "sparse_linear"
    stored: ClassVar = {
        "columns": "columns",
        "weights": "float[terms, q]",
        "variances": "float[terms, q]",
    }
    records: ClassVar = {"columns": Columns}
    straight: ClassVar = True
    separate: ClassVar = True
    threaded: ClassVar = True
    usual_weight: ClassVar = 0.2

    columns: Columns
    weights: Floats  # the slopes, then the intercepts
    variances: Floats

    @classmethod
    def suits(cls, problem: Problem) -> bool:
        return problem.rows.is_sparse and problem.X.shape[1] * problem.Y.shape[1] <= _MOST_SLOPES

    @classmethod
    def learn(cls, problem: Problem, setting: Setting) -> Self:
        columns = Columns.learn(problem.X)
        return cls(columns, *regress(columns.apply(problem.X), problem.Y, setting.rng))

    def view(self, rows: Rows) -> View:
        X = self.columns.apply(rows.X)
        logits = (X @ self.weights[:-1] + self.weights[-1]).astype(rows.precision)
        shared = np.broadcast_to(np.sqrt(self.variances[-1]), logits.shape)
        spread, tie = X**2 @ self.variances[:-1], Tie(X, self.variances[:-1])
        doubt = TiedDoubt(spread, steepness=shared, of_slopes=spread, ties=lambda: [tie])
        return View(logits, doubt)
