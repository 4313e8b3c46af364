"""A regression's features: centred, turned to the basis T, and weighed against the groups."""

from functools import cached_property

import numpy as np

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.types import Floats
from binrrr_cli.methods.gaussian.groups import Groups


class Design:
    values: Floats  # (rows, d + 1) in the basis T, and a last column of ones
    basis: Floats  # T
    strengths: Floats  # (d + 1,) g of eq. 5

    def __init__(self, features: Floats, weights: Floats, groups: Groups, typical: Floats) -> None:
        """`weights` are the rows', and sum to 1. `typical` are the responses' precisions h, whose
        mean sets the one λ by which each group is allowed for in the basis."""
        self.weights, self._groups, self._features = weights, groups, features
        self._named = Groups([level for level in groups.levels if level.codes is not None])
        self._named.weigh(weights, typical.mean(keepdims=True))
        effective = weights * self._beyond_groups(np.ones((len(weights), 1), np.float32))[:, 0]
        self.centre = effective @ features / effective.sum()
        features -= self.centre
        if self._named:
            gram = (features * weights[:, None]).T @ self._beyond_groups(features)
            self.gram = (gram + gram.T) / 2
        else:
            self.gram = np.zeros((features.shape[1],) * 2, np.float32)
            for part in blocks(*features.shape):
                weighted = features[part] * np.sqrt(weights[part, None])
                self.gram += weighted.T @ weighted

    def rotate(self, strengths: Floats, basis: Floats, keep: bool) -> None:
        """Take this basis, and `keep` the features if another is to follow."""
        self.basis, self.strengths = basis, np.append(strengths, np.float32(1))
        self.values = np.empty((len(self.weights), basis.shape[1] + 1), np.float32)
        np.matmul(self._features, basis, out=self.values[:, :-1])
        self.values[:, -1] = 1
        self.squares = self.values * self.values
        for name in ("estimators", "squared_means", "_noise_terms"):
            self.__dict__.pop(name, None)
        if not keep:
            del self._features

    @cached_property
    def estimators(self) -> Floats:
        """The weights a on the rows by which least squares finds each slope, given the groups."""
        weighted = self.weights[:, None] * self._beyond_groups(self.values)
        return weighted / (np.einsum("ik,ik->k", weighted, self.values) + 1e-12)

    @cached_property
    def squared_means(self) -> list[Floats | None]:
        """Of each level's groups; None where they are the rows."""
        levels = self._groups.levels
        return [None if each.codes is None else each.means(self.values) ** 2 for each in levels]

    def precisions(self, of_responses: Floats) -> Floats:
        """What the data tell of each slope: g·h, or with groups the inverse of eq. 10."""
        if not self._groups:
            return self.strengths[:, None] * of_responses
        of_cells, *of_levels = self._noise_terms
        levels = zip(self._groups.levels, of_levels, strict=True)
        shared = sum(np.float32(level.variance) * term for level, term in levels)
        told = of_responses / (of_cells[:, None] + np.outer(shared, of_responses) + 1e-20)
        return told * (self.strengths[:, None] > 1e-7 * self.strengths[:-1].max(initial=0))

    @cached_property
    def _noise_terms(self) -> list[Floats]:
        sums = [level.sums(self.estimators) for level in self._groups.levels]
        of_cells = (1 / self.weights) @ (self.estimators * self.estimators)
        return [of_cells, *(np.einsum("gk,gk->k", each, each) for each in sums)]

    def _beyond_groups(self, values: Floats) -> Floats:
        return self._named.absorb(values)[0]
