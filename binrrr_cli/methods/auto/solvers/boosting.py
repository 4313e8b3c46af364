"""Newton boosting of all responses at once, by rounds of a few trees with random cuts."""

from typing import NamedTuple

import numpy as np

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.threads import in_threads
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.auto.features.columns import LEAST_ROWS
from binrrr_cli.methods.auto.solvers import LANES, widened, zeros
from binrrr_cli.methods.auto.solvers.growth import add_tree, grow, leaf_steps, weigh
from binrrr_cli.methods.auto.solvers.stopping import Stopping

# Trees in a round: their mean is steadier than one, and they can grow at once. Small tables can
# afford more, and the step grows as the mean's noise falls.
_TOGETHER, _TOGETHER_IF_SMALL, _SMALL_CELLS = 4, 16, 2**17
_RATE = 0.1  # of a Newton step, times the root of the trees in a round
_MOST_STEPS, _PATIENCE = 12.0, 2  # the rates' sum over all rounds; rounds without a gain
_DEPTH = 18
_MOST_TRIES = 24  # columns at a node; otherwise half of them
_NODE_PRECISION = 4.0  # of the prior that holds a node's step to its parent's
_MOST_LEAF_SCORES = 2**17  # in a tree, which bounds the model's size
_LEAST_CURVATURE = 0.01  # keeps the rarest responses from choosing all the cuts
_BLOCK_ROWS = 4096

Tree = tuple[Ints, Floats]  # its nodes, and its leaves' steps


class Scored:
    """Labelled rows, with the scores that the trees so far give them."""

    def __init__(self, ranks: Ints, labels: Floats, intercepts: Floats) -> None:
        self.ranks, self.labels, self.width = ranks, widened(labels), labels.shape[1]
        self.scores = widened(np.broadcast_to(intercepts, labels.shape))
        self.residuals, self.curvatures = zeros(*labels.shape), zeros(*labels.shape)
        self._observed = np.maximum(np.count_nonzero(self.labels, axis=0), 1)
        self.add([])

    def add(self, trees: list[Tree]) -> None:
        def to_block(rows: slice) -> Floats:
            for tree, steps in trees:
                add_tree(self.ranks, rows.start, tree, steps, self.scores[rows])
            weigh(self.labels[rows], self.scores[rows], self.residuals[rows], self.curvatures[rows])
            return self.curvatures[rows].sum(axis=0)

        totals = sum(in_threads(to_block, blocks(len(self.scores), elements=_BLOCK_ROWS)))
        # Residuals times these have about unit variance, so that all responses have an equal say.
        self.factors = (totals / self._observed + _LEAST_CURVATURE).astype(np.float32) ** -0.5
        self.row_weights = self.curvatures @ self.factors**2

    def loss(self) -> float:
        return -float(np.log(1 + 1e-6 - np.abs(self.residuals)).sum(dtype=float))


class Plan(NamedTuple):
    together: int
    rounds: int


def boost(
    fit: Scored, held: Scored | None, plain: int, plan: Plan | None, rng: np.random.Generator
) -> tuple[list[Tree], Plan]:
    """While the `held` rows gain by it, or for as long as a trial's `plan` says. Half of the
    trees cut only the first `plain` columns."""
    small = len(fit.scores) * fit.width <= _SMALL_CELLS
    together = plan.together if plan else _TOGETHER_IF_SMALL if small else _TOGETHER
    rate, grown = _RATE * together**0.5, list[Tree]()
    columns = [fit.ranks] * (together // 2) + [fit.ranks[:plain]] * (together // 2)  # slow first
    stopping = Stopping(plan.rounds if plan else round(_MOST_STEPS / rate), _PATIENCE)
    while stopping.goes_on:
        tasks = zip(columns, rng.spawn(together), strict=True)
        latest = in_threads(lambda task: _grow(fit, rate / together, *task), tasks)
        grown += latest
        fit.add(latest)
        if held:
            held.add(latest)
        stopping.record(held.loss() if held else None)
    return grown[: stopping.best * together], Plan(together, stopping.best)


def _grow(fit: Scored, share: float, ranks: Ints, rng: np.random.Generator) -> Tree:
    """Cuts are chosen on a count sketch of the residuals, so their cost is that of 15 responses."""
    (p, n), q = ranks.shape, fit.width
    mixing = np.zeros((len(fit.factors), LANES), np.float32)
    mixing[rng.permutation(q), np.arange(q) % (LANES - 1)] = rng.choice([-1, 1], q)
    sketch = fit.residuals @ (mixing * fit.factors[:, None])
    sketch[:, -1] = fit.row_weights / fit.row_weights.mean()
    rows = np.arange(n, dtype=np.uint32)
    least, tries = max(LEAST_ROWS, n * q // _MOST_LEAF_SCORES), min(p // 2 + 1, _MOST_TRIES)
    tree, spans = grow(ranks, sketch, rows, _DEPTH, tries, least, rng)
    steps = leaf_steps(tree, spans, rows, fit.residuals, fit.curvatures, _NODE_PRECISION)
    return tree, steps * np.float32(share)
