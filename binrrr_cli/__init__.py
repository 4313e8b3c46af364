"""Predict many yes/no responses at once from shared covariates."""

# Lazy, so that `binrrr --help` imports none of the numerical libraries.
lazy from binrrr_cli.analysis.evaluate_frames import evaluate
lazy from binrrr_cli.analysis.select import select_covariates
lazy from binrrr_cli.core.errors import FitError, InputError
lazy from binrrr_cli.core.fit import Fit, PointFit
lazy from binrrr_cli.core.problem import Problem
lazy from binrrr_cli.estimators.classifier import ReducedRankClassifier
lazy from binrrr_cli.estimators.completer import BinaryMatrixCompleter
lazy from binrrr_cli.estimators.explain import explain
lazy from binrrr_cli.methods.registry import register
lazy from binrrr_cli.studies.generators import Generated, register_setting

__version__ = "0.2.0"
__all__ = [
    "BinaryMatrixCompleter",
    "Fit",
    "FitError",
    "Generated",
    "InputError",
    "PointFit",
    "Problem",
    "ReducedRankClassifier",
    "evaluate",
    "explain",
    "register",
    "register_setting",
    "select_covariates",
]
