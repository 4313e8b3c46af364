"""`binrrr_cli.explain`: every number of the command's report, as a DataFrame."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from binrrr_cli.analysis.explain.choice import Choice
from binrrr_cli.analysis.explain.explanation import Explanation
from binrrr_cli.analysis.explain.ordination import Survey
from binrrr_cli.core.errors import InputError
from binrrr_cli.estimators.classifier import ReducedRankClassifier
from binrrr_cli.reports.explanation.numbers import all_numbers
from binrrr_cli.reports.explanation.report import Report

Patterns = str | Sequence[str]


def explain(
    model: ReducedRankClassifier | str | PathLike[str],
    X: Any = None,
    Y: Any = None,
    *,
    responses: Patterns = (),
    covariates: Patterns = (),
    sets: Mapping[str, Patterns] | None = None,
    level: float = 0.9,
    figures: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """What a fitted model has learned: effects, curves, shares of variance and more.

    Parameters
    ----------
    model
        A fitted classifier, or the path of a model file.
    X, Y
        The training tables, for the ordination of their rows.
    responses, covariates
        Those to report on, by name, glob or "FIRST:LAST". By default all.
    sets
        Named sets of covariates, each of which gets one share of the variance.
    level
        That of the credible intervals.
    figures
        A folder for each figure as PDF and PNG.

    Returns
    -------
    A row for each number, under `kind`, `covariate`, `response`, `at`, `estimate`, `lower` and
    `upper`. With X and Y, the column `row` holds X's index.
    """
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, not {level}")
    if (X is None) != (Y is None):
        raise InputError("give both of the training tables, X and Y, or neither")
    if isinstance(model, str | PathLike):
        model = ReducedRankClassifier.load(Path(model))
    if not isinstance(model, ReducedRankClassifier):
        raise InputError(f"expected a ReducedRankClassifier or a path, not {type(model).__name__}")
    check_is_fitted(model)
    named = {name: _listed(patterns) for name, patterns in (sets or {}).items()}
    choice, survey = Choice.of(model.model_, _listed(responses), _listed(covariates), named), None
    if X is not None:
        inputs = model._inputs(X, None, warn_of_range=False)[0]
        blank = "absent" if model.model_.coding.blank == "absent" else model.blank
        labels = model._labels(X, Y, blank)
        survey = Survey.of(
            inputs, labels, list(X.index if isinstance(X, pd.DataFrame) else range(len(inputs)))
        )
    explanation = Explanation(model.model_, level, choice, survey)
    if figures is not None:
        Report(explanation).save_figures(Path(figures))
    table = all_numbers(explanation)
    frame = pd.DataFrame(list(table.rows), columns=list(table.headers), dtype=object)
    return frame.astype(dict.fromkeys(("estimate", "lower", "upper"), float))


def _listed(patterns: Patterns) -> list[str]:
    return [patterns] if isinstance(patterns, str) else list(map(str, patterns))
