"""Features of the spatial kernel exp(-distance/range), with its range learned (eq. 17)."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
lazy from scipy.linalg import lapack

from binrrr_cli.core.arrays import blocks, principal_axes
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats
from binrrr_cli.methods.auto.features import residuals
from binrrr_cli.methods.auto.features.landmarks import scattered
from binrrr_cli.methods.gaussian.prior import eigen
from binrrr_cli.stats import clusters
from binrrr_cli.stats.profile import profile_quantiles

_LANDMARKS_PER_ROW, _MOST_LANDMARKS, _LANDMARK_WORK = 3, 1000, 4e7  # the last is rows × landmarks
_SEARCH_LANDMARKS = 400  # what they cannot resolve passes for noise, which lengthens the range
_MOST_AXES, _ROWS_PER_AXIS = 40, 8  # the first few alone are the smoothest, by their selection
_SEARCH_ROWS = 2000  # enough to tell nine ranges apart
_MOST_FEATURES, _LEAST_FEATURES, _FEATURE_WORK = 200, 48, 5e6  # rows × features
_RANGES = np.geomspace(0.01, 2, 9)  # times the median distance between rows
_SIGNALS = np.geomspace(0.01, 100, 25)  # an axis's spatial variance, over that of its noise
_LEAST_EVIDENCE = 1.0  # nats; an effect with less would cost more than it could gain
_JITTER = 1e-3  # keeps the kernel of close landmarks invertible


@dataclass(frozen=True)
class Space:
    origin: Floats
    landmarks: Floats  # made-up places, from the origin
    range: float
    extent: float  # the median distance between rows: the range of a second, broad term
    to_features: Floats  # from the kernel at the landmarks; a training row's have a length near 1
    range_profile: Floats  # (2, ranges): those that were tried, and the log evidence for each

    @classmethod
    def learn(cls, problem: Problem, rng: np.random.Generator) -> Space | None:
        """None where the rows lie in too few places, or nothing speaks for an effect."""
        assert problem.rows.coordinates is not None
        placed = np.flatnonzero(np.isfinite(problem.rows.coordinates).all(axis=1))
        sample = problem.take(placed[:_SEARCH_ROWS])
        places = problem.rows.coordinates[placed[:_SEARCH_ROWS]]
        sites = len(clusters.distinct(places)[0]) if len(places) else 0
        if sites < 2 * clusters.LEAST_MEMBERS:
            return None
        origin = places.mean(axis=0)
        places = places - origin
        apart = clusters.squared_distances(places[:200], places)
        extent = float(np.sqrt(np.median(apart[apart > 1e-9 * apart.max()])))
        ranges = _RANGES * extent
        evidence = _evidence(sample, places, ranges)
        if np.logaddexp.reduce(evidence) - np.log(len(ranges)) < _LEAST_EVIDENCE:
            return None
        chosen = float(np.exp(profile_quantiles(np.log(ranges), evidence, 0.5)))

        affordable = np.clip(_LANDMARK_WORK / len(problem.rows), _SEARCH_LANDMARKS, _MOST_LANDMARKS)
        landmarks = scattered(places, min(_LANDMARKS_PER_ROW * sites, int(affordable)), rng)
        whitener = _whitener(landmarks, chosen, extent)
        features = _kernel(places, landmarks, chosen, extent) @ whitener
        most = int(np.clip(_FEATURE_WORK / len(problem.rows), _LEAST_FEATURES, _MOST_FEATURES))
        squares, axes = (
            each[..., : min(most, sites // 2)] for each in principal_axes(features, 1e-6)
        )
        to_features = whitener @ axes * np.sqrt(len(places) / squares.sum())
        return cls(
            origin,
            landmarks,
            chosen,
            extent,
            to_features,
            np.array([ranges, evidence - evidence.max()]),
        )

    def placed(self, rows: Rows) -> Rows:
        """With their spatial features, which are 0 where the place is not given."""
        features = np.zeros((len(rows), self.to_features.shape[1]), np.float32)
        if rows.coordinates is not None and not rows.bare:
            for part in blocks(len(rows), len(self.landmarks), 2**18):
                table = _kernel(
                    rows.coordinates[part] - self.origin, self.landmarks, self.range, self.extent
                )
                features[part] = np.nan_to_num(table @ self.to_features)
        return replace(rows, spatial=features)


def _kernel(places: Floats, landmarks: Floats, *lengths: float) -> Floats:
    """The mean of exp(-distance/length) over the lengths."""
    apart = np.sqrt(clusters.squared_distances(places, landmarks))
    return reduce(np.add, (np.exp(apart * (-1 / length)) for length in lengths)) / len(lengths)


def _whitener(landmarks: Floats, *lengths: float) -> Floats:
    among = _kernel(landmarks, landmarks, *lengths) + _JITTER * np.eye(len(landmarks))
    return lapack.dtrtri(lapack.dpotrf(among)[0])[0]


def _evidence(problem: Problem, places: Floats, ranges: Floats) -> Floats:
    """Of each range over no effect, in the leading axes of what the covariates leave."""
    n = len(places)
    Z = np.zeros((n, 0), np.float32) if problem.rows.is_sparse else residuals.damped(problem.X)
    left = residuals.beyond(Z, residuals.standardised(problem.Y))
    axes = residuals.leading_axes(left, int(np.clip(n // _ROWS_PER_AXIS, 2, _MOST_AXES)))
    degrees = max(n - Z.shape[1] - 1, 1)
    landmarks, found = places[clusters.distinct(places)[0][:_SEARCH_LANDMARKS]], []
    for length in ranges:
        features = (_kernel(places, landmarks, length) @ _whitener(landmarks, length)).astype(
            np.float32
        )
        features = residuals.beyond(Z, features - features.mean(axis=0))
        squares, turn = eigen(features.T @ features)
        totals = 1 + np.outer(_SIGNALS, squares)
        explained = _SIGNALS[:, None] / totals @ (turn.T @ (features.T @ axes)) ** 2
        # The noise variance is at its best for each signal.
        each = (
            -(
                degrees * np.log(np.maximum(1 - explained, 1e-6))
                + np.log(totals).sum(axis=1, keepdims=True)
            )
            / 2
        )
        # Each axis is as likely to have no spatial effect as to have one of these.
        some = np.logaddexp.reduce(each, axis=0) - np.log(len(_SIGNALS))
        found.append((np.logaddexp(some, 0) - np.log(2)).sum())
    return np.array(found)
