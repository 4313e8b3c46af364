"""The doubt of a part that has no posterior, from how far a label moves its own score.

Under a normal posterior, learning a label moves its score by the score's variance times the
residual. The final fit has seen the labels that the trial had not, so the slope of their difference
on those residuals is the variance that the part acts on. See docs/scale.md.
"""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from binrrr_cli.core.links import logistic
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import observed_cells
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats
from binrrr_cli.methods.auto.blend import trials
from binrrr_cli.methods.auto.part import Part, Setting, View
from binrrr_cli.methods.auto.ties import Tie, TiedDoubt

_MOST_ROWS = 2000  # of those held out: enough for one slope a response
_SAMPLE_ROWS = 200  # enough for the logits' variance and mean curvature
_POOLING = 5.0  # in summed squared residuals: the worth of the slope common to all responses


@dataclass(frozen=True, kw_only=True)
class Learner(Part):
    """A part that gives logits alone. Its doubt is measured."""

    influence_share: ClassVar = 1.0  # of the influence: what reaches beyond the labelled row itself

    inputs: Any  # the Columns or the Ranks of its covariates
    # For each response: of a row's own error, of the error that all rows share, and of the logits.
    variances: Floats = field(default_factory=lambda: np.zeros((3, 1)))
    held_out: Problem | None = field(default=None, repr=False)  # of a trial; never stored

    @classmethod
    @abstractmethod
    def train(cls, problem: Problem, setting: Setting) -> Self: ...

    @abstractmethod
    def logits(self, rows: Rows) -> Floats: ...

    @classmethod
    def learn(cls, problem: Problem, setting: Setting) -> Self:
        part, trial = cls.train(problem, setting), setting.trials.get(cls.name)
        variances = np.zeros((3, problem.Y.shape[1]))
        if isinstance(trial, Learner) and trial.held_out is not None:
            logits = part.logits(problem.rows.take(slice(_SAMPLE_ROWS)))
            curvatures = (logistic(logits) * logistic(-logits)).mean(axis=0)
            variances[0] = cls.influence_share * _influence(trial, part, trial.held_out)
            variances[1] = 1 / (1 + (problem.Y != 0).sum(axis=0) * curvatures)
            variances[2] = logits.var(axis=0)
        return replace(part, variances=variances, held_out=setting.held_out)

    def view(self, rows: Rows) -> View:
        logits = self.logits(rows)
        own, shared = (np.broadcast_to(each, logits.shape) for each in self.variances[:2])
        doubt = TiedDoubt(own, steepness=np.sqrt(shared), ties=lambda: [self._additive(rows)])
        return View(logits, doubt)

    def influence(self, view: View) -> Floats:
        return self.variances[0] / self.influence_share

    def _additive(self, rows: Rows) -> Tie:
        """Rows' errors do not all average out of a covariate's effect. It is as unsure as in an
        additive model whose prior variance is that of the logits and their errors together."""
        (design, shares), (own, shared, spread) = self.inputs.terms(rows.X), self.variances
        used, prior = np.unique(design.indices), (own + spread) / max(shares.sum(), 1)
        return Tie(design[:, used], prior / (1 + np.outer(shares[used], prior / (shared + 1e-12))))


def _influence(trial: Part, final: Part, held_out: Problem) -> Floats:
    held_out = held_out.take(np.arange(min(len(held_out.rows), _MOST_ROWS)))
    at, columns, labels = observed_cells(held_out.Y)
    before, after = (
        trials.cell_logits(part, held_out.rows, at, columns) for part in (trial, final)
    )
    # Midway, so that the two fits' own randomness cancels out of the slope.
    residuals = (labels > 0) - logistic((before + after) / 2)
    q = held_out.Y.shape[1]
    moved = np.bincount(columns, (after - before) * residuals, q)
    squares = np.bincount(columns, residuals * residuals, q)
    common = moved.sum() / max(squares.sum(), 1)
    return np.maximum((moved + _POOLING * common) / (squares + _POOLING), 0)
