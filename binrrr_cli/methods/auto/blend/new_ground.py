"""Doubt about rows that lie far from the training rows (docs/model.md, eq. 21)."""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.problem import Problem
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats
from binrrr_cli.stats.novelty import Surroundings

_FADING = 0.6  # chosen on surveys with whole regions held out
_WIDENING = 10.0  # the tail of a simulated niche falls about so fast


@dataclass(frozen=True)
class NewGround:
    surroundings: Surroundings
    fading: float  # of a score towards its response's rate, per unit of remoteness
    widening: float  # a score's standard deviation, per range by which a value lies outside

    @classmethod
    def of(cls, problem: Problem) -> NewGround | None:
        """The parts for a sparse X know novelty better than a Euclidean distance does."""
        found = None if problem.rows.is_sparse else Surroundings.learn(problem.X)
        return None if found is None else cls(found, _FADING, _WIDENING)

    def adjust(self, rows: Rows, scores: Floats, base: Floats) -> tuple[Floats, Floats]:
        """The scores, faded towards `base`, and the standard deviation that this adds to them."""
        remote, outside = self.surroundings.remoteness(rows.X)
        if rows.trained is not None:
            remote *= rows.trained < 0
        faded = (scores - base) * -np.expm1(-self.fading * remote)[:, None]
        sd = self.widening * np.minimum(np.minimum(remote, outside), 1)
        return scores - faded, np.hypot(faded, sd[:, None])
