"""A cross-validation as tables, plain verdicts and figures."""

from functools import cached_property
from typing import BinaryIO

import numpy as np

from binrrr_cli.analysis import comparison
from binrrr_cli.analysis.comparison import Comparison
from binrrr_cli.analysis.evaluate import BASELINE, Evaluation
from binrrr_cli.render.page import Block, Heading, Notice, render_page
from binrrr_cli.render.tables import Marked, Table, Value
from binrrr_cli.reports.evaluation.verdicts import verdicts
from binrrr_cli.stats.scoring import Estimate
from binrrr_cli.tables.write import write_csv
lazy from binrrr_cli.render.figures import Picture
lazy from binrrr_cli.reports.evaluation.calibration import calibration_plot
lazy from binrrr_cli.reports.evaluation.gains import gains_plot
lazy from binrrr_cli.reports.evaluation.map import fold_map

_OF_FIRST = {"error": "error", "AUC": "auc", "AP": "average_precision", "Tjur": "tjur"}


class Report:
    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self._comparison = evaluation, Comparison.of(evaluation)

    def render(self, format: str, by_response: bool) -> str:
        if format == "csv":
            frame = (
                comparison.by_response(self._evaluation)
                if by_response
                else comparison.by_method(self._evaluation, self._comparison).reset_index()
            )
            return render_page(
                "", [Table(frame.columns.tolist(), frame.to_numpy().tolist())], format
            )
        blocks: list[Block] = [self._method_table(), *self.verdicts(), self._further_table()]
        if format == "html":
            for heading, picture in self.pictures.items():
                blocks += [Heading(heading), picture]
        if by_response:
            blocks += [Heading("By response"), self._response_table()]
        return render_page("Cross-validation", blocks, format)

    def write_predictions(self, file: BinaryIO) -> None:
        frame, methods = comparison.predictions(self._evaluation), self._evaluation.probabilities
        keys = [frame.iloc[:, place].astype(str).tolist() for place in range(4)]
        write_csv(file, frame.columns.tolist(), keys, np.column_stack(list(methods.values())))

    def verdicts(self) -> list[Notice | str]:
        return list(verdicts(self._comparison, self._evaluation.withheld))

    @cached_property
    def pictures(self) -> dict[str, Picture]:
        """By their headings."""
        evaluation = self._evaluation
        pictures = {
            "Blocks of space": fold_map(evaluation),
            "Calibration": calibration_plot(evaluation),
            "Gain by response": gains_plot(evaluation),
        }
        return {heading: each for heading, each in pictures.items() if each is not None}

    def _method_table(self) -> Table:
        compared, folds = self._comparison, self._evaluation.folds
        rows: list[list[Value]] = [
            [
                Marked(name, "strong") if name == compared.best else name,
                _with_se(scores.log_loss),
                _with_se(scores.error),
                _with_se(scores.auc, 3),
                None if name == BASELINE else _with_se(compared.gain(name)),
                None if name == compared.best else _with_se(compared.behind_best(name)),
                self._evaluation.seconds[name],
            ]
            for name, scores in compared.scores.items()
        ]
        count = np.count_nonzero(np.bincount(folds.of_cell))
        design = f"{count}-fold cross-validation over" if count > 1 else "One test set of"
        return Table(
            ["method", "log-loss", "error", "AUC", "gain", "behind best", "seconds"],
            rows,
            f"{design} {folds.held_out}: {len(folds.of_cell):,} held-out cells",
            [
                f"In brackets: standard errors, with {folds.unit} as the independent units.",
                "Gain is prevalence's log-loss minus the method's; it and the distance behind the "
                "best are paired.",
            ],
            ".2f",
        )

    def _further_table(self) -> Table:
        compared, withheld = self._comparison, self._evaluation.withheld
        headers = ["method", "average precision", "Brier", "Tjur's R²", f"gain from {withheld}"]
        rows: list[list[Value]] = [
            [
                name,
                _with_se(scores.average_precision, 3),
                _with_se(scores.brier),
                _with_se(scores.tjur, 3),
                _with_se(compared.gain_over_control(name)) if name in compared.controls else None,
            ]
            for name, scores in compared.scores.items()
        ]
        if not compared.controls:
            return Table(headers[:-1], [row[:-1] for row in rows], "Further scores")
        note = f"The last is the log-loss of a fit without the {withheld}, minus the method's."
        return Table(headers, rows, "Further scores", [note])

    def _response_table(self) -> Table:
        first, *_ = names = list(self._evaluation.probabilities)
        rows: list[list[Value]] = [
            [
                response,
                len(own.cells.labels),
                float(np.mean(own.cells.labels > 0)),
                *(each.log_loss.value for each in own.scores.values()),
                *(getattr(own.scores[first], score).value for score in _OF_FIRST.values()),
                _with_se(own.gain(first), 3),
                "yes" if own.predicts(first) else "no",
            ]
            for response, own in comparison.responses(self._evaluation)
        ]
        beaten = " and its control" if first in self._evaluation.controls else ""
        return Table(
            ["response", "cells", "share yes", *names, *_OF_FIRST, "gain", "clear"],
            rows,
            f"Each method's log-loss, then the other scores of {first}",
            [f"AP is average precision. Clear: it beats prevalence{beaten}, with 95% confidence."],
            ".3f",
        )


def _with_se(estimate: Estimate, decimals: int = 4) -> str | None:
    if np.isnan(estimate.value):
        return None
    se = "" if np.isnan(estimate.se) else f" ({estimate.se:.{decimals}f})"
    return f"{estimate.value:z.{decimals}f}{se}"
