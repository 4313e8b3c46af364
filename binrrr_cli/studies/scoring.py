"""One replicate of a study of prediction: what is asked of a fit, and how its answers score."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from binrrr_cli.core.errors import FitError, InputError
from binrrr_cli.core.fit import Fit, Prediction
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats, Labels
from binrrr_cli.methods.auto.fit import AutoFit
from binrrr_cli.stats.metrics import errors, log_losses, observed_mean
from binrrr_cli.studies.contestants import Contestant

LEVEL = 0.9  # of the intervals whose coverage is measured
_COVERED_ROWS = 100  # an interval sorts every draw, and more rows would add little
_CERTAIN = 1e-6  # probabilities this near to 0, or to 1, are not told apart


@dataclass(frozen=True)
class Exam:
    """Labels to predict, 0 where none is asked for, and how a fit is asked for them."""

    ask: Callable[[Fit], Prediction]
    answers: Labels

    @classmethod
    def on(cls, rows: Rows, answers: Labels, given: Labels | None = None) -> Exam:
        return cls(lambda fit: fit.predict(rows, given), answers)

    def checked(self, values: Floats, name: str) -> Floats:
        if np.shape(values) != self.answers.shape:
            raise FitError(
                f"its {name} have the shape {np.shape(values)}, not {self.answers.shape}"
            )
        if np.isnan(values).any():
            raise FitError(f"its {name} are not numbers")
        return values

    def error(self, scores: Floats) -> float:
        return observed_mean(errors(np.sign(scores), self.answers), self.answers)

    def log_loss(self, prediction: Prediction) -> float | None:
        with suppress(FitError, NotImplementedError):  # a user's fit may have scores alone
            chances = self.checked(prediction.probabilities(), "probabilities")
            if chances.min() >= 0 and chances.max() <= 1:
                return observed_mean(log_losses(chances, self.answers), self.answers)
        return None


@dataclass(frozen=True)
class Truth:
    """What a simulation knows of its slopes and of its new rows."""

    X: Floats
    probabilities: Floats | None
    slopes: Floats | None

    def excess_risk(self, scores: Floats) -> float | None:
        """The expected error above the Bayes rule's. A score of zero is an error."""
        if (yes := self.probabilities) is None:
            return None
        risk = 1 - (scores > 0) * yes - (scores < 0) * (1 - yes)
        return float((risk - np.minimum(yes, 1 - yes)).clip(0).mean())

    def estimation_error(self, fit: Fit) -> float | None:
        """The least ‖cM̂ − M‖/‖M‖ over c ≥ 0, since links and losses differ in their scale."""
        if self.slopes is None or not self.slopes.any():
            return None
        try:
            estimate = np.asarray(self._slopes_of(fit), float)
        except InputError:
            return None
        if estimate.shape != self.slopes.shape or not np.isfinite(estimate).all():
            return None
        c = max(np.vdot(estimate, self.slopes), 0) / (np.vdot(estimate, estimate) or 1)
        return min(
            float(np.linalg.norm(c * estimate - self.slopes) / np.linalg.norm(self.slopes)), 1
        )

    def _slopes_of(self, fit: Fit) -> Floats:
        """A blend has none of its own, so it gets those that fit its scores best."""
        if not isinstance(fit, AutoFit):
            return fit.effects(LEVEL).slopes
        return np.linalg.lstsq(self.X - self.X.mean(axis=0), fit.scores(self.X))[0]

    def coverage(self, fit: Fit) -> float | None:
        if (
            self.probabilities is None
            or np.isin(yes := self.probabilities[:_COVERED_ROWS], (0, 1)).all()
        ):
            return None
        try:
            lower, upper = fit.predict(Rows(self.X[:_COVERED_ROWS])).interval(LEVEL)
        except InputError:
            return None
        lower, yes, upper = np.clip([lower, yes, upper], _CERTAIN, 1 - _CERTAIN)
        return float(np.mean((lower <= yes) & (yes <= upper)))


@dataclass(frozen=True)
class Trial:
    """All methods get the one Problem, and so share the work that it remembers."""

    problem: Problem
    paper: Exam | None  # None where the paper's error is that on the new rows
    new: Exam | None
    truth: Truth | None = None

    def __call__(self, contestant: Contestant, rng: np.random.Generator) -> dict[str, Any]:
        fit = contestant.fit(self.problem, rng)
        row: dict[str, Any] = {"acceptance": fit.diagnostics().get("acceptance")}
        if exam := self.new:
            scores = exam.checked((prediction := exam.ask(fit)).scores(), "scores")
            row["error_paper"] = row["error_new_rows"] = exam.error(scores)
            row["log_loss"] = exam.log_loss(prediction)
            if truth := self.truth:
                row["excess_risk"] = truth.excess_risk(scores)
                row["estimation_error"] = truth.estimation_error(fit)
                row["coverage"] = truth.coverage(fit)
        if exam := self.paper:
            row["error_paper"] = exam.error(
                exam.checked((prediction := exam.ask(fit)).scores(), "scores")
            )
            if not self.new:
                row["log_loss"] = exam.log_loss(prediction)
        return row
