"""A cross-validation's scores, set against one another and laid out as DataFrames."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from binrrr_cli.analysis.evaluate import BASELINE, Evaluation
from binrrr_cli.core.types import Floats
from binrrr_cli.stats.scoring import Estimate, HeldOutCells, Scores, log_loss

_MAIN, _FURTHER = ("log_loss", "error", "auc"), ("average_precision", "brier", "tjur")


@dataclass(frozen=True)
class Comparison:
    """The methods on the same cells. All differences of log-loss are paired."""

    cells: HeldOutCells
    probabilities: Mapping[str, Floats]
    controls: Mapping[str, Floats]

    @classmethod
    def of(cls, evaluation: Evaluation) -> Comparison:
        return cls(evaluation.cells, evaluation.probabilities, evaluation.controls)

    def take(self, which: np.ndarray) -> Comparison:
        probabilities, controls = (
            {name: each[which] for name, each in part.items()}
            for part in (self.probabilities, self.controls)
        )
        return Comparison(self.cells[which], probabilities, controls)

    @cached_property
    def scores(self) -> dict[str, Scores]:
        return {name: Scores.of(each, self.cells) for name, each in self.probabilities.items()}

    @property
    def best(self) -> str:
        return min(self.scores, key=lambda name: self.scores[name].log_loss.value)

    def gain(self, name: str) -> Estimate:
        return self.scores[BASELINE].log_loss - self.scores[name].log_loss

    def gain_over_control(self, name: str) -> Estimate:
        control = self.controls.get(name, self.probabilities[name])
        return log_loss(control, self.cells) - self.scores[name].log_loss

    def behind_best(self, name: str) -> Estimate:
        return self.scores[name].log_loss - self.scores[self.best].log_loss

    def predicts(self, name: str) -> bool:
        """Whether it beats both prevalence and its own control, beyond chance."""
        beats_control = name not in self.controls or self.gain_over_control(name).is_clear
        return self.gain(name).is_clear and beats_control


def by_method(evaluation: Evaluation, comparison: Comparison) -> pd.DataFrame:
    rows = {}
    for name, seconds in evaluation.seconds.items():
        main, further = _columns(comparison, name)
        behind = _with_errors({"behind_best": comparison.behind_best(name)})
        rows[name] = main | behind | further | {"seconds": round(seconds, 4)}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
    table.insert(len(_MAIN), "seconds", table.pop("seconds"))
    return table


def responses(evaluation: Evaluation) -> Iterator[tuple[str, Comparison]]:
    """Each response that has held-out cells, and the comparison on those."""
    whole, names = Comparison.of(evaluation), evaluation.data.responses
    if whole.cells.new_responses:  # within one response, only the rows vary
        rows, groups = evaluation.folds.cells.rows, evaluation.data.groups
        units = rows if groups is None else groups[rows]
        whole = replace(whole, cells=replace(whole.cells, units=units, new_responses=False))
    counts = np.bincount(whole.cells.responses, minlength=len(names))
    members = np.split(np.argsort(whole.cells.responses, kind="stable"), counts.cumsum()[:-1])
    return ((name, whole.take(own)) for name, own in zip(names, members, strict=True) if len(own))


def by_response(evaluation: Evaluation) -> pd.DataFrame:
    rows = []
    for response, own in responses(evaluation):
        labels = own.cells.labels
        facts = {"response": response, "observed": len(labels), "share_yes": np.mean(labels > 0)}
        for name in own.probabilities:
            main, further = _columns(own, name)
            rows.append(facts | {"method": name} | main | further)
    return pd.DataFrame(rows)


def predictions(evaluation: Evaluation) -> pd.DataFrame:
    """A row for each held-out cell, and a column of probabilities for each method."""
    data, folds = evaluation.data, evaluation.folds
    rows, columns, labels = folds.cells
    keys = {
        "id": rows + 1 if data.ids is None else np.array(data.ids, object)[rows],
        "response": np.array(data.responses, object)[columns],
        "fold": np.array(folds.names, object)[folds.of_cell],
        "observed": (labels > 0).astype(np.int8),
    }
    return pd.concat([pd.DataFrame(keys), pd.DataFrame(evaluation.probabilities)], axis=1)


def _columns(comparison: Comparison, name: str) -> tuple[dict[str, float], dict[str, float]]:
    scores = vars(comparison.scores[name])
    main = _with_errors({score: scores[score] for score in _MAIN})
    further = _with_errors({score: scores[score] for score in _FURTHER})
    return (
        main | _with_errors({"gain": comparison.gain(name)}),
        further | _with_errors({"gain_over_control": comparison.gain_over_control(name)}),
    )


def _with_errors(estimates: dict[str, Estimate]) -> dict[str, float]:
    values = {name: each.value for name, each in estimates.items()}
    return values | {f"{name}_se": each.se for name, each in estimates.items()}
