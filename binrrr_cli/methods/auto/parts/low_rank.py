"""The paper's low-rank slopes on sparse columns, in time that follows the non-zeros and the cells.

    score_ij = b_j + (x_i - mean)·U·V_j,    U_ck ~ N(0, a_k·τ_c),    V_jk ~ N(0, 1)

The beliefs about all entries are independent normals. A factor whose a_k dies away is dropped, and
τ_c gives the columns a Student prior. See docs/scale.md.
"""

from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
lazy from scipy.sparse import csr_array

from binrrr_cli.core.arrays import pair_products
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.auto.features.columns import Columns
from binrrr_cli.methods.auto.part import Part, Setting, View
from binrrr_cli.methods.auto.ties import Tie, TiedDoubt
lazy from binrrr_cli.methods.auto.solvers.factorisation import Factorisation

_ROUNDS, _ROUNDS_AFTER_TRIAL = 8, 4  # the final fit starts from the trial's


@dataclass(frozen=True)
class LowRank(Part):
    name: ClassVar = "low_rank"
    stored: ClassVar = {
        "columns": "columns",
        "means": "float[p]",
        "left": "float[2, p, rank]",
        "right": "float[2, q, terms]",
    }
    records: ClassVar = {"columns": Columns}
    straight: ClassVar = True
    usual_weight: ClassVar = 0.05

    columns: Columns
    means: Floats
    left: Floats  # the means of U, and its variances
    right: Floats  # the same of V, with the intercepts last
    priors: Floats | None = field(default=None, repr=False)  # a_k·τ_c, for a warm start

    @classmethod
    def suits(cls, problem: Problem) -> bool:
        return problem.rows.is_sparse

    @classmethod
    def learn(cls, problem: Problem, setting: Setting) -> Self:
        columns, trial = Columns.learn(problem.X), setting.trials.get(cls.name)
        fit = Factorisation(columns.apply(problem.X), problem.Y)
        if isinstance(trial, cls) and trial.priors is not None:
            fit.resume(trial.left[0] * (columns.factors > 0)[:, None], trial.right, trial.priors)
        else:
            fit.start(setting.rng)
        for _ in range(_ROUNDS_AFTER_TRIAL if trial else _ROUNDS):
            fit.improve()
            fit.learn_priors()
        left, right = np.stack([fit.U, fit.U_variances]), np.stack([fit.V, fit.V_variances])
        return cls(columns, fit.means, left, right, fit.priors)

    def view(self, rows: Rows) -> View:
        X = self.columns.apply(rows.X)
        factors = self._factors(X).astype(rows.precision)
        V, V_variances = self.right
        of_U = Tie(X, self.left[1], (V * V + V_variances)[:, :-1].T)
        of_V = Tie(factors[:, :-1], V_variances[:, :-1].T)
        spread = X**2 @ of_U.variances @ of_U.mixing + of_V.design**2 @ of_V.variances
        shared = np.broadcast_to(np.sqrt(V_variances[:, -1]), spread.shape)
        doubt = TiedDoubt(spread, steepness=shared, of_slopes=spread, ties=lambda: (of_U, of_V))
        return View(factors @ V.T, doubt)

    def cell_logits(self, rows: Rows, at: Ints, columns: Ints) -> Floats:
        factors = self._factors(self.columns.apply(rows.X))
        return pair_products(factors, self.right[0], at, columns)

    def _factors(self, X: csr_array) -> Floats:
        factors = X @ self.left[0] - self.means @ self.left[0]
        return np.column_stack([factors, np.ones(len(factors), factors.dtype)])
