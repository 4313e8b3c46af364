"""Boosted trees with random cuts, shared by all responses: for steps, interactions and places."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from binrrr_cli.core.arrays import blocks, principal_axes
from binrrr_cli.core.links import logit
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import as_table, rates
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.threads import in_threads
from binrrr_cli.core.types import AnyFloats, Floats, Ints
from binrrr_cli.methods.auto.features.columns import Ranks
from binrrr_cli.methods.auto.influence import Learner
from binrrr_cli.methods.auto.part import Setting
from binrrr_cli.stats.scaling import Scaling
lazy from binrrr_cli.methods.auto.solvers import widened
lazy from binrrr_cli.methods.auto.solvers.boosting import Scored, boost
lazy from binrrr_cli.methods.auto.solvers.growth import add_tree

_FEWEST_ROWS = 1500  # with fewer, the curved part does as well
_MOST_AXES, _LEAST_AXIS = 32, 1e-6  # the second is a variance, relative to the greatest
_AXES_ROWS = 4000  # enough for the leading principal axes
_BLOCK_ROWS = 700  # a thread's task in predicting
_MOST_GAPS = 12  # for each observed cell; a tree works on the full table


@dataclass(frozen=True)
class Trees(Learner):
    name: ClassVar = "trees"
    stored: ClassVar = {
        "inputs": "ranks",
        "axes": "float[p, axes]",
        "along": "ranks",
        "intercepts": "float[q]",
        "sizes": "int[trees]",
        "nodes": "int[nodes, 3]",
        "steps": "float[leaves, q]",
        "variances": "float[3, q]",
    }
    records: ClassVar = {"ranks": Ranks}
    threaded: ClassVar = True
    usual_weight: ClassVar = 0.8
    price: ClassVar = 0.001
    # A label also moves the cuts round its own row, which overstates the error about twofold.
    influence_share: ClassVar = 0.3

    axes: Floats  # among correlated columns, a cut across these does what takes many others
    along: Ranks
    intercepts: Floats
    sizes: Ints  # each tree's nodes
    nodes: Ints  # of all trees in turn; see solvers/growth.py
    steps: Floats  # of their leaves, in float16
    plan: Any = field(default=None, repr=False)  # that a trial found best

    @classmethod
    def suits(cls, problem: Problem) -> bool:
        n, q = problem.Y.shape
        filled = n * q <= _MOST_GAPS * (problem.Y != 0).sum()
        return bool(not problem.rows.is_sparse and n >= _FEWEST_ROWS and filled)

    @classmethod
    def train(cls, problem: Problem, setting: Setting) -> Self:
        ranks, intercepts = Ranks.learn(problem.X), logit(rates(problem.Y))
        oblique = _principal(ranks, problem.X)

        def scored(rows: Problem) -> Scored:
            return Scored(_bytes(rows.X, ranks, *oblique), as_table(rows.Y), intercepts)

        trial = setting.trials.get(cls.name)
        held = scored(setting.held_out) if setting.held_out else None
        plan = trial.plan if isinstance(trial, cls) else None
        grown, plan = boost(scored(problem), held, problem.X.shape[1], plan, setting.rng)
        trees, steps = zip(*grown, strict=True)
        kept = np.vstack(
            in_threads(lambda own: own[:, : len(intercepts)].astype(np.float16), steps)
        )
        sizes = np.array([*map(len, trees)])
        return cls(*oblique, intercepts, sizes, np.vstack(trees), kept, plan, inputs=ranks)

    def logits(self, rows: Rows) -> Floats:
        ranks = _bytes(rows.X, self.inputs, self.axes, self.along)
        scores = widened(np.broadcast_to(self.intercepts, (len(rows), len(self.intercepts))))
        trees = self._trees

        def to_block(block: slice) -> None:
            for tree, steps in trees:
                add_tree(ranks, block.start, tree, steps, scores[block])

        in_threads(to_block, blocks(len(rows), elements=_BLOCK_ROWS))
        return scores[:, : len(self.intercepts)].astype(rows.precision)

    @cached_property
    def _trees(self) -> list[tuple[Ints, Floats]]:
        trees = np.split(self.nodes.astype(np.int32), self.sizes.cumsum()[:-1])
        steps = in_threads(widened, np.split(self.steps, ((self.sizes + 1) // 2).cumsum()[:-1]))
        return list(zip(trees, steps, strict=True))


def _principal(ranks: Ranks, X: Floats) -> tuple[Floats, Ranks]:
    """The leading axes of the columns' ranks, and the ranks along those."""
    sample = ranks.apply(X[:_AXES_ROWS]).T.astype(float)
    scaling = Scaling.learn(sample)
    axes = principal_axes(scaling.apply(sample), _LEAST_AXIS)[1][:, :_MOST_AXES]
    axes *= scaling.factor[:, None]
    return axes, Ranks.learn(sample @ axes)


def _bytes(X: AnyFloats, ranks: Ranks, axes: Floats, along: Ranks) -> Ints:
    """What the trees may cut: the columns, and then the axes."""
    places = ranks.apply(X)
    return np.rint(np.vstack([places, along.apply(places.T @ axes)])).astype(np.uint8)
