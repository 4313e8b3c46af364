"""The responses as standardised numbers, for the quick Gaussian searches that precede a fit."""

import numpy as np

from binrrr_cli.core.arrays import principal_axes
from binrrr_cli.core.responses import as_table, rates
from binrrr_cli.core.types import AnyLabels, Floats
from binrrr_cli.stats.scaling import Scaling

_LEAST_VARIANCE = 0.01  # added to rate·(1 - rate), so that a single yes does not dominate
_LARGEST = 3.0  # standard deviations of a covariate
_MOST_AXES, _ROWS_PER_AXIS = 12, 20  # later axes are mostly noise


def standardised(Y: AnyLabels) -> Floats:
    """Centred, and of variance near 1. A cell that is not observed is 0."""
    labels = as_table(Y)
    rate = rates(labels)
    values = (labels != 0) * ((labels > 0) - rate) / np.sqrt(rate * (1 - rate) + _LEAST_VARIANCE)
    return (values - values.mean(axis=0)).astype(np.float32)


def damped(X: Floats) -> Floats:
    """Standardised, with no value far out."""
    Z = Scaling.learn(X).apply(X).clip(-_LARGEST, _LARGEST).astype(np.float32)
    return Z - Z.mean(axis=0)


def beyond(Z: Floats, values: Floats) -> Floats:
    """What a ridge regression on Z leaves of them."""
    ridge = Z.shape[1] * np.eye(Z.shape[1], dtype=np.float32)
    return values - Z @ np.linalg.solve(Z.T @ Z + ridge, Z.T @ values)


def leading_axes(values: Floats, most: int | None = None) -> Floats:
    """Their first principal components, as orthonormal columns."""
    squares, axes = principal_axes(values, 1e-4)
    count = most or min(_MOST_AXES, max(len(values) // _ROWS_PER_AXIS, 2))
    return values @ (axes[:, :count] / np.sqrt(squares[:count]))
