"""A Gaussian process for each response, on the Tanimoto similarity T of the rows' non-zero columns.

Two rows' signs of a min-hash have the expected product T. So weights on some thousands of signs
stand for the process, and no training row has to be kept.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from binrrr_cli.core.problem import Problem
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.auto.features.columns import Columns
from binrrr_cli.methods.auto.influence import Learner
from binrrr_cli.methods.auto.part import Setting
lazy from binrrr_cli.methods.auto.solvers.signs import regress, signs_of, sums_at
lazy from binrrr_cli.methods.paper.vector.simd import aligned

_SIGNS, _TRIAL_SIGNS, _FEWEST_SIGNS = 2**14, 2**13, 2**12  # fewer add more noise
_WORK = 2**31  # in cells times signs; past it, the signs are halved
_MOST_CELLS, _MOST_ROWS, _MOST_RESPONSES = 2**22, 2**18, 2**11  # for time, memory, and the file


@dataclass(frozen=True)
class Sets(Learner):
    name: ClassVar = "sets"
    stored: ClassVar = {
        "inputs": "columns",
        "keys": "int[p]",
        "hashes": "int[2, signs]",
        "weights": "float[q, 32, words]",
        "intercepts": "float[q]",
        "variances": "float[3, q]",
    }
    records: ClassVar = {"columns": Columns}
    separate: ClassVar = True
    threaded: ClassVar = True
    usual_weight: ClassVar = 0.4
    price: ClassVar = 0.001

    keys: Ints  # a random number for each column, or 0 to leave it out
    hashes: Ints  # (2, signs): a column's hash is its key XOR the first, times the second
    weights: Floats  # in float16
    intercepts: Floats

    @classmethod
    def suits(cls, problem: Problem) -> bool:
        n, q = problem.Y.shape
        small = n <= _MOST_ROWS and q <= _MOST_RESPONSES and (problem.Y != 0).sum() <= _MOST_CELLS
        return bool(problem.rows.is_sparse and small)

    @classmethod
    def train(cls, problem: Problem, setting: Setting) -> Self:
        count = _TRIAL_SIGNS if setting.is_trial else _SIGNS
        while count > _FEWEST_SIGNS and count * (problem.Y != 0).sum() > _WORK:
            count //= 2
        keys: Ints = setting.rng.integers(2**32, size=(problem.X.shape[1],), dtype=np.uint32) | 1
        inputs = Columns.learn(problem.X)
        keys *= inputs.factors > 0
        hashes: Ints = setting.rng.integers(2**32, size=(2, count), dtype=np.uint32) | 1
        found = regress(signs_of(problem.X, keys, hashes), problem.responses, setting.rng)
        return cls(keys, hashes, *found, inputs=inputs)

    def logits(self, rows: Rows) -> Floats:
        columns, at = np.indices((len(self.intercepts), len(rows))).reshape(2, -1)
        table = self.cell_logits(rows, at, columns).reshape(len(self.intercepts), len(rows))
        return table.T.astype(rows.precision, order="C")

    def cell_logits(self, rows: Rows, at: Ints, columns: Ints) -> Floats:
        signs = signs_of(rows.X, self.keys, self.hashes)
        return sums_at(signs, self._weights, at, columns) + self.intercepts[columns]

    @cached_property
    def _weights(self) -> Floats:
        weights = aligned(self.weights.shape, np.float32)
        weights[:] = self.weights
        return weights
