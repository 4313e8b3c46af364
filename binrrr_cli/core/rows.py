"""All that a method knows of some rows, in fitting and in predicting."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from binrrr_cli.core.types import AnyFloats, Floats, Ints

UNKNOWN = -1  # a group that is new or not given; a row that the fit never saw


@dataclass(frozen=True)
class Rows:
    X: AnyFloats  # (n, p) finite, in its own units; sparse only for a method that declares it
    groups: tuple[Ints, ...] = ()  # for each grouping, each row's group: from 0, or UNKNOWN
    coordinates: Floats | None = None  # (n, 2 or 3) Cartesian; NaN where a place is not given
    trained: Ints | None = None  # each row's position among the training rows, or UNKNOWN
    # For each grouping, how many of its first groups a new row may belong to. Only their effects
    # may be stored.
    lasting: tuple[int, ...] = ()
    precision: Any = float  # in which to predict; float32 is faster
    spatial: Floats | None = None  # features of the coordinates, which `auto` adds for its parts
    gap_variances: Floats | None = None  # in training, of each filled value: standardised, or 0
    bare: bool = False  # every group's and the place's effect is exactly 0, with no doubt

    def __len__(self) -> int:
        return int(self.X.shape[0])

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    @property
    def units(self) -> Ints | None:
        """The first grouping, whose groups no fold may split."""
        return self.groups[0] if self.groups else None

    def take(self, rows: Any) -> Rows:
        arrays = {
            name: getattr(self, name)
            for name in ("X", "coordinates", "spatial", "gap_variances", "trained")
        }
        taken = {name: each[rows] for name, each in arrays.items() if each is not None}
        return replace(self, groups=tuple(codes[rows] for codes in self.groups), **taken)

    def in_precision(self, precision: Any) -> Rows:
        return replace(self, precision=precision)

    def as_new(self) -> Rows:
        """As rows of groups that the fit never saw."""
        return replace(self, groups=(), trained=None)

    def as_bare(self) -> Rows:
        """For the effects of the covariates alone."""
        return replace(self, bare=True, trained=None)

    def as_trained(self) -> Rows:
        """The training rows, brought back to predict their own gaps."""
        return replace(self, trained=np.arange(len(self)))
