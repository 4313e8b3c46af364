"""How far the true scores of some rows may lie from the predicted ones."""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.types import Floats


def mix(values: Floats, basis: Floats | None) -> Floats:
    """From the responses' basis to the responses. None is the identity, too large to write out."""
    return values if basis is None else values @ basis.T


def unmix(values: Floats, basis: Floats | None) -> Floats:
    return values if basis is None else values @ basis


def squared(basis: Floats | None) -> Floats | None:
    return None if basis is None else basis * basis


@dataclass(frozen=True)
class Doubt:
    """A normal error of mean 0 in each score. `Doubt(variances)` is independent cell by cell."""

    spread: Floats  # (rows, q) its variance in the responses' basis
    basis: Floats | None = None  # V
    steepness: Floats | float = 0.0  # (rows, q) its part that is one N(0, 1) for each response
    factor: Floats | float = 1.0  # on all of it
    # The slopes' share, which ties the rows together: design·Ξ, with these variances of Ξ.
    design: Floats | None = None  # (rows, r)
    uncertainty: Floats | None = None  # (r + 1, q), the intercepts last
    of_slopes: Floats | float = 0.0  # that share of `spread`

    def variance(self) -> Floats:
        return self.moderating_variance() + (self.steepness * self.factor) ** 2

    def moderating_variance(self) -> Floats:
        """Without the steepness, which cannot change a score's sign and so moves no prediction."""
        return mix(self.spread, squared(self.basis)) * self.factor**2

    def variance_of_sums(self, weights: Floats) -> Floats:
        """Of `weights @ scores`, for dense or sparse weights of shape (sums, rows)."""
        spread = (weights * weights) @ np.maximum(self.spread - self.of_slopes, 0)
        if self.design is not None and self.uncertainty is not None:
            totals = np.column_stack([weights @ self.design, weights.sum(axis=1)])
            spread = spread + totals**2 @ self.uncertainty
        steepness = weights @ np.broadcast_to(self.steepness, self.spread.shape)
        return (mix(spread, squared(self.basis)) + steepness**2) * self.factor**2

    def draw(self, rng: np.random.Generator, across_rows: bool) -> Floats:
        """One draw of the errors: joint over a row's responses and, at a cost, over the rows."""
        (n, q), own, shared = self.spread.shape, self.spread, 0
        if across_rows and self.design is not None and self.uncertainty is not None:
            slopes = np.sqrt(self.uncertainty) * rng.standard_normal(self.uncertainty.shape)
            own, shared = (
                np.maximum(own - self.of_slopes, 0),
                self.design @ slopes[:-1] + slopes[-1],
            )
        errors = mix(shared + np.sqrt(own) * rng.standard_normal((n, q), np.float32), self.basis)
        steeper = rng.standard_normal((1 if across_rows else n, q), np.float32)
        return (errors + self.steepness * steeper) * self.factor
