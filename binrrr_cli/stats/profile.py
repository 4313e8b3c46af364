"""One parameter's posterior, from its log evidence on a coarse grid."""

import numpy as np
lazy from scipy.interpolate import CubicSpline

from binrrr_cli.core.types import Floats

_POINTS = 401


def profile_quantiles(grid: Floats, log_evidence: Floats, shares: Floats | float) -> Floats:
    """Under a prior that is flat along the grid."""
    edges = np.linspace(grid[0], grid[-1], _POINTS)
    fine = CubicSpline(grid, log_evidence)((edges[1:] + edges[:-1]) / 2)
    cumulative = np.r_[0, np.exp(fine - fine.max()).cumsum()]
    return np.interp(cumulative[-1] * shares, cumulative, edges)
