"""Near points, and small clusters whose means can stand in for rows that must not be stored."""

import numpy as np

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.types import Floats, Ints

LEAST_MEMBERS = 3  # distinct points; of two, either one would give the other away
ROWS_FOR_RARITY = 20  # in a smaller table, nearly every value belongs to fewer rows than that
_CANDIDATES = 8  # near points among which a cluster looks for free ones


def squared_distances(left: Floats, right: Floats) -> Floats:
    table = left @ (-2 * right).T
    # On points that lie column by column, np.vecdot is several times as slow.
    table += np.einsum("ik,ik->i", left, left)[:, None]
    table += np.einsum("ik,ik->i", right, right)
    return np.maximum(table, 0, out=table)


def distinct(points: Floats) -> tuple[Ints, Ints]:
    """The first of each set of equal points, in their order, and each point's place among those."""
    rows = np.ascontiguousarray(points + 0)  # -0 becomes 0
    keys = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    return np.sort(first), first.argsort().argsort()[kind]


def nearest(sought: Floats, among: Floats, count: int) -> Ints:
    """For each sought point the nearest of the others, the nearest first."""
    count = min(count, len(among))
    found = np.empty((len(sought), count), np.intp)
    for part in blocks(len(sought), len(among), 2**18):
        table = squared_distances(sought[part], among)
        for rank in range(count):  # for a few, faster than a partition
            found[part, rank] = best = table.argmin(axis=1)
            table[np.arange(len(table)), best] = np.inf
    return found


def small_clusters(points: Floats, least: int = LEAST_MEMBERS) -> Ints | None:
    """A cluster for each point, with at least `least` distinct points in each; None if too few.

    The tightest clusters form first, and a point that is left over joins its nearest one.
    """
    first, kind = distinct(points)
    points = points[first]
    if len(points) < least:
        return None
    near = nearest(points, points, max(_CANDIDATES, least))
    reach = ((points - points[near[:, least - 1]]) ** 2).sum(axis=1)
    cluster_of, count, candidates = [-1] * len(points), 0, near.tolist()
    for point in np.argsort(reach, kind="stable").tolist():
        if cluster_of[point] < 0:
            free = [other for other in candidates[point] if cluster_of[other] < 0][:least]
            if len(free) == least:
                for other in free:
                    cluster_of[other] = count
                count += 1
    clusters = np.array(cluster_of)
    placed, left = np.flatnonzero(clusters >= 0), np.flatnonzero(clusters < 0)
    clusters[left] = clusters[placed[nearest(points[left], points[placed], 1)[:, 0]]]
    return clusters[kind]


def sums(clusters: Ints, values: Floats) -> Floats:
    order = np.argsort(clusters, kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(clusters[order], prepend=-1)))


def means(clusters: Ints, values: Floats) -> Floats:
    """NaN is left out, and is the result where a cluster has fewer values than members need be."""
    counts = sums(clusters, np.isfinite(values).astype(values.dtype))
    enough = counts >= LEAST_MEMBERS
    return np.where(enough, sums(clusters, np.nan_to_num(values)) / np.maximum(counts, 1), np.nan)


def design_effect(residuals: Floats, groups: Ints) -> float:
    """How many times larger the variance of their sum is than that of independent rows."""
    totals, count = sums(groups, residuals), len(np.unique(groups))
    ratio = (totals**2).sum() / max((residuals**2).sum(), 1e-300)
    return max(float(ratio) * count / max(count - 1, 1), 1.0)
