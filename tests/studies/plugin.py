"""Methods for the tests of studies, registered as a user would."""

import itertools
import os
import time
from dataclasses import dataclass

import numpy as np

from binrrr_cli import PointFit, register
from binrrr_cli.core.errors import FitError

_fits = itertools.count()  # of this process, in this run


@dataclass(frozen=True)
class Settings:
    noise: float = 1.0
    failure_rate: float = 0.0
    fatal: bool = False


def guess(problem, settings, rng):
    """Least squares with noise, so that its rows depend on both the data and the random stream."""
    time.sleep(float(os.environ.get("GUESS_SECONDS", 0)))
    if next(_fits) == int(os.environ.get("GUESS_HANGS_AFTER", -1)):
        time.sleep(600)
    if settings.fatal:
        os._exit(1)
    if rng.random() < settings.failure_rate:
        raise FitError("the chain diverged")
    slopes = np.linalg.lstsq(problem.X, problem.Y)[0]
    return PointFit(
        np.zeros(slopes.shape[1]), slopes + settings.noise * rng.normal(size=slopes.shape)
    )


def vandal(problem, settings, rng):
    problem.X[:], problem.Y[:] = 0, 1
    return PointFit(np.zeros(problem.Y.shape[1]), problem.X.T @ problem.Y)


register("guess", guess, Settings)
register("vandal", vandal)
