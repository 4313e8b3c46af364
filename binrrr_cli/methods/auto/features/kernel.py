"""Nyström features of the kernel exp(-distance), and the step of its weights up the evidence."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg import blas, cho_factor, cho_solve, lapack

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.types import Floats
from binrrr_cli.methods.auto.features.distance import Distance

_JITTER = 2e-3  # keeps the kernel of close landmarks invertible in float32
_UNCARRIED = 0.2  # of the variance that the landmarks miss at a row: noise, in carrying a fit over
_PRIOR_TERMS = 2.0  # on both sides of the ratio, so that little evidence moves a weight little
_STEP, _LARGEST_FACTOR = 1.7, 5.0  # the ratio's power: there are only three steps to take


def similarities(waves: Floats, others: Floats) -> Floats:
    """exp(2a·b - |a|² - |b|²). Two more columns put the whole exponent into one product."""
    left, right = (
        np.ones((len(each), waves.shape[1] + 2), waves.dtype) for each in (waves, others)
    )
    left[:, 2:], left[:, 0] = waves, -np.einsum("ik,ik->i", waves, waves)
    right[:, 2:], right[:, 1] = 2 * others, -np.einsum("ik,ik->i", others, others)
    table = left @ right.T
    return np.exp(table, out=table)


def _times_triangle(table: Floats, upper: Floats, transposed: bool = False) -> Floats:
    """In half the time of a full product, and in the table's place."""
    return blas.strmm(1, upper, table.T, trans_a=not transposed, overwrite_b=True).T


@dataclass(frozen=True)
class Kernel:
    distance: Distance
    landmarks: Floats
    waves: Floats  # of those
    whitener: Floats  # R, upper triangular, with R·Rᵀ the inverse of the landmarks' kernel

    @classmethod
    def on(cls, distance: Distance, landmarks: Floats) -> Kernel:
        waves = distance.embed(landmarks)
        among = similarities(waves, waves)
        np.fill_diagonal(among, 1 + _JITTER)
        root = lapack.spotrf(among.T, overwrite_a=True)[0]  # LAPACK's order saves a copy
        return cls(distance, landmarks, waves, lapack.strtri(root, overwrite_c=True)[0])

    def features(self, places: Floats) -> Floats:
        features = np.empty((len(places), len(self.landmarks)), places.dtype)
        for part in blocks(*features.shape):
            table = similarities(self.distance.embed(places[part]), self.waves)
            features[part] = _times_triangle(table, self.whitener)
        return features

    def projection(self, other: Kernel) -> Floats:
        """From slopes on the other's features to those on these that agree at these landmarks."""
        return self.whitener.T @ other.features(self.landmarks)

    def interpolation(self, other: Kernel, places: Floats) -> Floats:
        """From slopes on the other's features to the smallest that agree at `places`, as slopes on
        the similarities to these landmarks."""
        features = self.features(places)
        among = features @ features.T
        among += np.diag(_JITTER + _UNCARRIED * (1 - among.diagonal()))
        root = cho_factor(among.T, overwrite_a=True, check_finite=False)
        duals = cho_solve(root, other.features(places), check_finite=False)
        return _times_triangle(duals.T @ features, self.whitener, transposed=True).T

    def by_column(self, places: Floats, features: Floats, *on_features: Floats) -> list[Floats]:
        """From gradients in the `features` of these places, the first of which are the
        landmarks, to those in the log of each column's weight: the chain rule of eq. 14."""
        count, waves = len(self.landmarks), self.distance.embed(places)
        table, found = similarities(waves, self.waves), []
        for gradient in on_features:
            on_pairs = gradient @ self.whitener.T
            if len(places) > count:
                among = self.whitener @ (features.T @ on_pairs)
                on_pairs *= 2
                on_pairs[:count] -= among
            found.append(-self.distance.by_column(on_pairs * table, waves, self.waves) / 2)
        return found

    def adapted(self, places: Floats, features: Floats, seen: Floats, expected: Floats) -> Kernel:
        """Each weight times the ratio of the evidence gradient's two terms: 1 at a peak."""
        seen, expected = self.by_column(places, features, seen, expected)
        ratios = (np.maximum(seen, 0) + _PRIOR_TERMS) / (np.maximum(expected, 0) + _PRIOR_TERMS)
        factors = np.clip(ratios**_STEP, 1 / _LARGEST_FACTOR, _LARGEST_FACTOR)
        return Kernel.on(self.distance.reweighted(factors), self.landmarks)
