"""All that the tables say of some rows, their responses aside."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from binrrr_cli.core.types import Flags, Floats, Ints
from binrrr_cli.data.molecules import Fingerprint
from binrrr_cli.tables import covariates
from binrrr_cli.tables.dates import Calendar
from binrrr_cli.tables.sparse import SparseColumns, padded
from binrrr_cli.tables.table import Table, Text


@dataclass(frozen=True)
class Grouping:
    """Each row's group. An empty label is a group of its own."""

    # The column that the user named. Without one (copies, scaffolds, visits, the argument
    # `groups=`), a model stores neither the groups' labels nor their effects.
    column: str | None
    labels: Text

    @classmethod
    def unnamed(cls, codes: Ints) -> Grouping:
        return cls(None, Text.of(codes))

    @property
    def codes(self) -> Ints:
        """From 0, in the order in which the groups first appear."""
        alone = ~self.labels.where(bool)
        codes = np.where(alone, -np.cumsum(alone), self.labels.codes)
        _, first, group_of = np.unique(codes, return_index=True, return_inverse=True)
        return first.argsort().argsort()[group_of]


@dataclass(frozen=True)
class Inputs:
    table: Table  # typed: a covariate is finite numbers and NaN, or levels. It may have no column
    sparse: SparseColumns | None = None  # after the table's covariates; only new rows have NaN
    groupings: tuple[Grouping, ...] = ()
    coordinates: Floats | None = None  # (rows, 2) as the user gave them; NaN where not given
    degrees: bool = False  # the coordinates are longitude and latitude
    unreadable: Flags | None = None  # new rows whose SMILES does not parse, and get no prediction
    # How training rows were read, which `Roles` keeps for new ones.
    na: tuple[str, ...] = ()
    coordinate_names: tuple[str, ...] = ()
    calendars: tuple[Calendar, ...] = ()
    fingerprint: Fingerprint | None = None

    def __len__(self) -> int:
        return len(self.table)

    @property
    def units(self) -> Ints | None:
        """The first grouping, whose groups no fold may split."""
        return self.groupings[0].codes if self.groupings else None

    @property
    def has_covariates(self) -> bool:
        return bool(self.table.columns or self.sparse)

    @property
    def says_anything(self) -> bool:
        """Whether a model could tell one new row from another."""
        is_named = any(each.column for each in self.groupings)
        return self.has_covariates or self.coordinates is not None or is_named

    def describe(self, missing: int | None = None) -> str:
        sparse = len(self.sparse.names) if self.sparse else 0
        return covariates.describe(self.table, sparse=sparse, missing=missing)

    def blanked(self, values: Floats) -> Floats:
        """Results for these rows, with NaN for those that could not be read."""
        if self.unreadable is None:
            return values
        return np.where(self.unreadable, np.nan, values.T).T

    def take(self, rows: Any) -> Inputs:
        return replace(
            self,
            table=self.table.take(rows),
            sparse=self.sparse and self.sparse.take(rows),
            groupings=tuple(replace(each, labels=each.labels[rows]) for each in self.groupings),
            coordinates=None if self.coordinates is None else self.coordinates[rows],
            unreadable=None if self.unreadable is None else self.unreadable[rows],
        )

    def padded(self, count: int) -> Inputs:
        """With so many more rows, of which nothing is known."""
        gaps = np.full((count, 2), np.nan)
        return replace(
            self,
            table=self.table.take_or_empty(np.r_[: len(self), np.full(count, -1)]),
            sparse=self.sparse
            and replace(self.sparse, values=padded(self.sparse.values, count, 0)),
            groupings=tuple(
                replace(each, labels=each.labels.padded(count)) for each in self.groupings
            ),
            coordinates=None if self.coordinates is None else np.r_[self.coordinates, gaps],
        )
