"""All that a method knows of the responses: the observed cells, and the responses' kinship."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from binrrr_cli.core.types import AnyFloats, AnyLabels, Floats, Ints, Labels

OWN, TREE = "own", "tree"  # the names of the identity, and of the tree's kernel


@dataclass(frozen=True)
class Responses:
    labels: AnyLabels
    # The count, class or potency behind each yes, in the shape and the form of `labels`.
    grades: AnyFloats | None = None
    # Kernels over the responses, by their source: a trait, a taxonomic rank, the tree.
    kernels: Mapping[str, Floats] = field(default_factory=dict)
    covariance: Floats | None = None  # the mixture of those that the evidence bears out

    def take(self, rows: Any) -> Responses:
        grades = None if self.grades is None else self.grades[rows]
        return replace(self, labels=self.labels[rows], grades=grades)


def as_table(Y: AnyLabels) -> Labels:
    return Y if isinstance(Y, np.ndarray) else Y.toarray().astype(np.int8)


def observed_cells(Y: AnyLabels) -> tuple[Ints, Ints, Labels]:
    """Their rows, columns and labels, row by row."""
    if isinstance(Y, np.ndarray):
        rows, columns = Y.nonzero()
        return rows, columns, Y[rows, columns]
    return np.repeat(np.arange(Y.shape[0]), np.diff(Y.indptr)), Y.indices, Y.data


def rates(Y: AnyLabels) -> Floats:
    """Each response's share of yes. Half a case of each class keeps it off 0 and 1."""
    return np.asarray(((Y > 0).sum(axis=0) + 0.5) / ((Y != 0).sum(axis=0) + 1))
