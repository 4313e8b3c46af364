"""Covariates to mean 0 and standard deviation 1, and coefficients back to the original units."""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.types import Floats


@dataclass(frozen=True)
class Scaling:
    centre: Floats
    factor: Floats  # 1/sd, and 0 for a constant column, which then has no effect

    @classmethod
    def learn(cls, X: Floats) -> Scaling:
        # Dividing by the range first keeps the squares finite in any units.
        span = np.ptp(X, axis=0)
        varies = span > 0
        span = np.where(varies, span, 1.0)
        centre = X.mean(axis=0)
        sd = span * np.sqrt(np.mean(((X - centre) / span) ** 2, axis=0))
        return cls(centre, np.divide(1.0, sd, out=np.zeros_like(sd), where=varies))

    def apply(self, X: Floats) -> Floats:
        return (X - self.centre) * self.factor

    def undo(self, intercepts: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """Coefficients on scaled covariates as coefficients on the original ones."""
        slopes = slopes * self.factor[:, None]
        return intercepts - self.centre @ slopes, slopes
