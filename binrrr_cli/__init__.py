"""Predict many yes/no responses at once from shared covariates."""

__version__ = "0.1.0"

# Loaded on first use, so that `binrrr --help` imports none of the numerical libraries.
_PUBLIC = {
    "BinaryMatrixCompleter": "binrrr_cli.completer",
    "Fit": "binrrr_cli.core.types",
    "FitError": "binrrr_cli.core.errors",
    "InputError": "binrrr_cli.core.errors",
    "PointFit": "binrrr_cli.core.types",
    "Problem": "binrrr_cli.core.types",
    "ReducedRankClassifier": "binrrr_cli.classifier",
    "select_covariates": "binrrr_cli.analysis.select",
    "register": "binrrr_cli.core.methods",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
