"""Sets of covariates that hide each other: together they add to the rest, though none does alone.

The candidates are the branches of a tree that joins like covariates. A branch is tested only if
the one above it passed, at a level in proportion to its size, and the smallest that pass are kept.
Where none passes, the looser branch that holds them all is tried.
"""

import functools
from collections.abc import Callable

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.stats.selection.terms import SLOPE, Terms

_CLOSE, _LOOSE = 0.3, 0.15  # the least mean likeness between the two halves of a branch
_SHARE_OF_RATE = 0.25  # what the single covariates leave of the false discovery rate
_RIDGE = 0.001

Members = tuple[int, ...]
Branches = dict[Members, list[Members]]


def likeness(terms: Terms, count: int) -> Floats:
    """For each pair of covariates, the largest correlation, plain or partial, of their slopes.

    Shares that sum to one, for example, hide each other with hardly any plain correlation."""
    slopes = np.flatnonzero(terms.roles == SLOPE)
    gram, owners = terms.gram[np.ix_(slopes, slopes)], terms.owners[slopes]
    alike = np.abs(gram)
    if 3 * len(slopes) < len(terms.values):
        precision = np.linalg.inv(gram + _RIDGE * np.eye(len(gram)))
        scale = np.sqrt(precision.diagonal())
        alike = np.maximum(alike, np.abs(precision) / np.outer(scale, scale))
    pairs = np.zeros((count, count))
    np.maximum.at(pairs, (owners[:, None], owners), alike)
    return pairs


def hidden_sets(
    alike: Floats, unselected: Ints, p_value: Callable[[Members], float], rate: float
) -> list[tuple[Members, float]]:
    """Disjoint sets among the `unselected` covariates, each with its p-value."""
    if len(unselected) < 2:
        return []
    halves, trunks = _tree(alike, unselected)
    test, found = functools.cache(p_value), list[Members]()

    def smallest(branch: Members, level: float) -> list[Members]:
        if test(branch) > min(level * len(branch), _SHARE_OF_RATE * rate):
            return []
        return below(halves.get(branch, []), level) or [branch]

    def below(branches: list[Members], level: float) -> list[Members]:
        return [each for branch in branches for each in smallest(branch, level)]

    # As in Benjamini and Hochberg's rule, each discovery raises the level for the others.
    while True:
        earlier = max(len(found), 1)
        level = _SHARE_OF_RATE * rate * (len(alike) - len(unselected) + earlier) / len(alike)
        found = [
            each
            for trunk, branches in trunks.items()
            for each in below(branches, level) or smallest(trunk, level)
        ]
        if len(found) <= earlier:
            return [(each, test(each)) for each in found]


def _tree(alike: Floats, covariates: Ints) -> tuple[Branches, Branches]:
    """Each close branch's halves; and the largest close branches in each largest loose one."""
    distances = squareform(1 - alike[np.ix_(covariates, covariates)], checks=False)
    members: list[Members] = [(covariate,) for covariate in covariates.tolist()]
    halves, trunks = Branches(), Branches()
    for left, right, distance, _ in linkage(distances.clip(0), "average"):
        if 1 - distance < _LOOSE:
            break
        parts = [members[int(left)], members[int(right)]]
        members.append(branch := tuple(sorted(parts[0] + parts[1])))
        trunks[branch] = [each for part in parts for each in trunks.pop(part, [])]
        if 1 - distance >= _CLOSE:
            halves[branch], trunks[branch] = trunks[branch], [branch]
    return halves, trunks
