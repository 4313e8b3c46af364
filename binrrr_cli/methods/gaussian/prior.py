"""The paper's spectral Student prior, as a normal prior whose covariance is learned (eqs. 8, 9)."""

import numpy as np
lazy from scipy.linalg import get_lapack_funcs

from binrrr_cli.core.errors import FitError
from binrrr_cli.core.types import Floats

_LEAST_SCALE = 1e-4  # τ², relative to its first value; keeps the precision finite on noise
_LARGEST_RATIO = 5.0  # by which one update may change a variance
_EXTRA_DEGREES = 2  # of the Wishart over its size, as in the paper's prior
_RELEASE_EVIDENCE = 2.0  # nats for each direction; noise alone reaches about half of this
_LEAST_HELD = 1e-4  # keeps a released direction's covariance invertible


def eigen(matrix: Floats, metric: Floats | None = None) -> tuple[Floats, Floats]:
    """Rising values g ≥ 0 and vectors T with TᵀAT = diag(g) and Tᵀ·metric·T = I.

    LAPACK is called directly because the wrappers cost more than a small problem does.
    """
    if metric is None:
        values, vectors, failed = get_lapack_funcs("syevd", (matrix,))(matrix)
    else:
        values, vectors, failed = get_lapack_funcs("sygvd", (matrix, metric))(matrix, metric)
    if failed:
        raise FitError("the fit broke down: an eigenproblem has no solution")
    return np.maximum(values, 0), vectors


def mackay_ratio(seen: float, determined: float) -> float:
    """The factor on a prior variance: the whitened means' sum of squares, over the number of
    unknowns that the data determine. It has the fixed point of EM, in far fewer steps."""
    return min(max((seen + 1e-12) / (determined + 1e-12), 1 / _LARGEST_RATIO), _LARGEST_RATIO)


class SpectralPrior:
    """Vectors along one side of the slopes are N(0, Σ), and Σ is inverse Wishart about τ²·C."""

    def __init__(self, size: int, variance: float, shape: Floats | None = None) -> None:
        """`variance` is a first τ², and `shape` is C: the identity unless given."""
        self._shape = shape
        self.precision = (np.eye(size) if shape is None else np.linalg.inv(shape)) / variance
        self.scale = variance
        self._least_scale = _LEAST_SCALE * variance

    def whiten(self, gram: Floats) -> tuple[Floats, Floats, Floats]:
        """The data's precision along each vector of a basis in which the prior is N(0, I), that
        basis, and its inverse."""
        values, basis = eigen(gram.astype(float), self.precision)
        self._inverse = basis.T @ self.precision
        return values.astype(np.float32), basis.astype(np.float32), self._inverse.astype(np.float32)

    def learn(self, whitened: Floats, uncertainty: Floats) -> None:
        """Update Σ and τ from the posterior means and variances: a row for each basis vector."""
        size, length = whitened.shape
        inverse, scatter = self._inverse, (whitened @ whitened.T).astype(float)
        shape = inverse @ (inverse.T if self._shape is None else self._shape @ inverse.T)
        determined = (1 - uncertainty).sum(axis=1)
        held = _held(whitened, uncertainty, self.scale * shape.diagonal())
        # Released directions take the largest noise with them, which the rest would lack.
        seen = held @ scatter.diagonal() * (1 + 2 * (size - held.sum()) / length)
        self.scale = max(
            self.scale * mackay_ratio(seen, float(held @ determined)), self._least_scale
        )

        degrees = (size + _EXTRA_DEGREES) * held
        covariance = scatter + self.scale * shape * np.sqrt(np.outer(degrees, degrees))
        covariance /= np.sqrt(np.outer(determined + degrees, determined + degrees))
        self.precision = inverse.T @ np.linalg.solve(covariance, inverse)


def _held(whitened: Floats, uncertainty: Floats, scale_shares: Floats) -> Floats:
    """η of eq. 9: how firmly each direction's variance is held to τ², from 1 down to nearly 0.

    The Wishart shrinks a strong direction as hard as it shrinks noise, and τ grows to make up for
    it, which lets the noise through. So a direction is released as its evidence against τ² grows.
    """
    share = np.minimum(scale_shares, 1).astype(np.float32)[:, None]
    narrowed = uncertainty + (1 - uncertainty) * share
    evidence = (whitened * whitened * (1 - share) / narrowed + np.log(narrowed)).sum(axis=1) / 2
    excess = np.maximum(evidence, 0) / (_RELEASE_EVIDENCE * len(whitened))
    return 1 / (1 + excess**2) + np.float64(_LEAST_HELD)
