"""The share of yes in the nearest small clusters of training rows, under the curves' distance.

A kernel has one length scale everywhere. This adapts to how crowded a row's surroundings are,
which is where forests gain on it: near-copies of a compound, or plots on the same hillside.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self, cast

import numpy as np

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import as_table, rates
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.auto.features.distance import Distance
from binrrr_cli.methods.auto.part import Part, Setting, View
from binrrr_cli.methods.auto.parts.curves import Curves
from binrrr_cli.stats import clusters

_SHARPNESS = 18.0  # per typical distance between rows
_PRIOR_ROWS = 0.03  # of the overall rate, against a weight of 1 for each row of the nearest cluster
_WORK = 2**21  # multiplications for each predicted row, which limit the rows that are counted
_WITHIN_REACH = 0.9  # of the training rows
_LEAST_ROWS = 100  # with fewer, they gain nothing on the curves


class _Members(NamedTuple):
    """Of the counted rows."""

    clusters: Ints
    sizes: Floats  # of those
    classes: Floats  # (rows, 2, q)


@dataclass(frozen=True)
class Neighbours(Part):
    name: ClassVar = "neighbours"
    stored: ClassVar = {
        "distance": "distance",
        "centres": "float[clusters, columns]",
        "counts": "float[clusters, 2, q]",
        "prior_counts": "float[2, q]",
        "sharpness": "float",
        "shares": "float[reaches]",
        "reach": "float",
    }
    usual_weight: ClassVar = 0.1
    weight_sd: ClassVar = 0.25
    needs: ClassVar = (Curves.name,)

    distance: Distance
    centres: Floats  # their mean places; the mean waves would give each member's values away
    counts: Floats  # of yes and of no
    prior_counts: Floats
    sharpness: float
    shares: Floats  # of one or more such weightings, each twice as sharp as the last
    reach: float  # the distance to the nearest cluster beyond which the counts fade

    @classmethod
    def suits(cls, problem: Problem) -> bool:
        return Curves.suits(problem) and len(problem.rows) >= _LEAST_ROWS

    @classmethod
    def learn(cls, problem: Problem, setting: Setting) -> Self:
        distance, (n, q) = cast("Curves", setting.earlier[Curves.name]).distance, problem.Y.shape
        counted = slice(max(_WORK // (len(distance.amplitudes) + 4 * q), 200))
        places, labels = distance.place(problem.X), as_table(problem.Y[counted])
        waves = distance.embed(places[counted])
        classes = np.stack([labels > 0, labels < 0], axis=1).astype(np.float32)
        cluster_of = clusters.small_clusters(waves)
        if cluster_of is None:  # then one cluster, at no row's place, gives the overall rates
            cluster_of = np.zeros(len(waves), np.intp)
        among = clusters.squared_distances(waves[:100], waves[:100])
        apart = among[among > 1e-4 * among.max()]
        rate, sizes = rates(problem.Y), np.bincount(cluster_of).astype(np.float32)
        centres = clusters.sums(cluster_of, places[counted]) / sizes[:, None]
        to_others = clusters.squared_distances(waves[:200], distance.embed(centres))
        to_others[np.arange(len(to_others)), cluster_of[:200]] = np.inf if len(centres) > 1 else 0
        part = cls(
            distance,
            centres,
            clusters.sums(cluster_of, classes),
            _PRIOR_ROWS * np.stack([rate, 1 - rate]),
            _SHARPNESS / float(np.median(apart) if apart.size else 1),
            np.ones(1),
            float(np.quantile(to_others.min(axis=1), _WITHIN_REACH)),
        )
        if setting.is_trial or n * q > 2**24:
            return part
        return replace(
            part, left_out=part._logits(places, _Members(cluster_of, sizes[cluster_of], classes))
        )

    def view(self, rows: Rows) -> View:
        return View(self._logits(self.distance.place(rows.X, rows.precision)))

    def _logits(self, places: Floats, members: _Members | None = None) -> Floats:
        """The first places may be those of the counted rows, whose own labels are left out."""
        dtype, (count, _, q) = places.dtype, self.counts.shape
        waves = self.distance.embed(self.centres.astype(dtype))
        counts, prior = (
            self.counts.reshape(count, -1).astype(dtype),
            self.prior_counts.astype(dtype),
        )
        logits = np.zeros((len(places), q), dtype)
        for part in blocks(len(places), count, 2**19):
            weights = clusters.squared_distances(self.distance.embed(places[part]), waves)
            if members:
                own, sizes, classes = (each[part] for each in members)
                at = np.arange(len(own))
                weights[at, own] *= (sizes / np.maximum(sizes - 1, 1)) ** 2  # to the others' mean
            weights -= np.minimum(weights.min(axis=1, keepdims=True), self.reach)
            weights *= -self.sharpness
            np.exp(np.maximum(weights, -20, out=weights), out=weights)  # stays normal when squared
            for share in self.shares.tolist():
                near = (weights @ counts).reshape(-1, 2, q)
                if members:
                    near[at] -= weights[at, own, None, None] * classes
                near = np.maximum(near, 0) + prior
                logits[part] += share * np.log(near[:, 0] / near[:, 1])
                np.maximum(weights * weights, 1e-9, out=weights)
        return logits
