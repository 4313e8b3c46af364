"""Which columns of a new table a model reads, and as what."""

from dataclasses import dataclass, replace

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.data.inputs import Grouping, Inputs
from binrrr_cli.data.molecules import Compounds, Fingerprint
from binrrr_cli.tables import dates, nodata
from binrrr_cli.tables.covariates import numeric, places
from binrrr_cli.tables.dates import Calendar
from binrrr_cli.tables.names import match_names
from binrrr_cli.tables.sparse import SparseColumns
from binrrr_cli.tables.spelling import counted, listed
from binrrr_cli.tables.table import Column, Table, Text


@dataclass(frozen=True)
class Roles:
    covariates: tuple[str, ...]  # those of the typed table, where a date has become several
    categories: tuple[str, ...]  # those of them that hold levels
    groups: tuple[str, ...] = ()
    id_name: str | None = None
    na: tuple[str, ...] = ()  # the marks for a missing covariate
    coordinates: tuple[str, ...] = ()
    degrees: bool = False
    calendars: tuple[Calendar, ...] = ()
    no_data: tuple[nodata.Bounds, ...] = ()  # for each covariate, if the model learned them
    sparse: tuple[str, ...] = ()  # the sparse covariates, a fingerprint's bits aside
    fingerprint: Fingerprint | None = None

    @classmethod
    def of(cls, inputs: Inputs, id_name: str | None) -> Roles:
        columns = inputs.table.columns
        sparse = inputs.sparse.names if inputs.sparse else ()
        return cls(
            tuple(columns),
            tuple(name for name, column in columns.items() if isinstance(column, Text)),
            tuple(each.column for each in inputs.groupings if each.column is not None),
            id_name,
            inputs.na,
            inputs.coordinate_names,
            inputs.degrees,
            inputs.calendars,
            tuple(
                nodata.bounds(np.zeros(0) if isinstance(column, Text) else column)
                for column in columns.values()
            ),
            sparse[: -inputs.fingerprint.bits] if inputs.fingerprint else sparse,
            inputs.fingerprint,
        )

    @property
    def needed(self) -> list[str]:
        """The columns that a new table must have."""
        derived = {name for each in self.calendars for name in each.names}
        return [
            *(name for name in self.covariates if name not in derived),
            *(each.column for each in (*self.calendars, self.fingerprint) if each),
            *self.sparse,
        ]

    @property
    def columns(self) -> list[str]:
        """Those that are used, if a new table has them."""
        return [*self.needed, *self.groups, *self.coordinates]

    def read(self, table: Table, dayfirst: bool | None = None) -> Inputs:
        """The covariates in the order and of the kinds that they had in training, and those of
        the groups and coordinates that the table gives. The new table's notes say what was odd."""
        own, notes = self._own_names(table), list[str]()
        dense = table.densified(own[name] for name in self.covariates if name in own)
        columns: dict[str, Column] = {}
        for times in dates.with_times(dense, self.calendars, dayfirst).values():
            columns.update(times)
        bounds, categories = (
            dict(zip(self.covariates, self.no_data, strict=False)),
            set(self.categories),
        )
        for name in self.covariates:
            if name in categories:
                columns[name] = dense.words(own[name])
            elif name not in columns:
                columns[name] = numeric(dense, own[name], bounds.get(name, nodata.CAUTIOUS), notes)
        sparse, unreadable = self._sparse(table, [own[name] for name in self.sparse]), None
        if self.fingerprint:
            compounds = Compounds.read(table, self.fingerprint)
            sparse, unreadable = compounds.after(sparse), compounds.unreadable
            notes += compounds.name_unreadable(table, "no prediction for")
        axes = [name for name in map(table.find, self.coordinates) if name is not None]
        if len(axes) == 1:
            raise InputError(
                f"{table.source} has only one of the coordinates {listed(self.coordinates)}; add "
                "the other, or delete this one"
            )
        groups = {name: table.find(name) for name in self.groups}
        typed = {name: columns[name] for name in self.covariates}
        return Inputs(
            Table(table.source, typed, table.rows, notes=tuple(notes)),
            sparse,
            tuple(Grouping(name, table.words(found)) for name, found in groups.items() if found),
            places(table, axes, self.degrees) if axes else None,
            self.degrees,
            unreadable,
        )

    def _own_names(self, table: Table) -> dict[str, str]:
        found = dict(zip(self.needed, match_names(self.needed, table.all_names), strict=True))
        if lacking := [name for name, own in found.items() if own is None]:
            raise InputError(
                f"{table.source} lacks {counted(len(lacking), 'column')} that the model needs: "
                f"{listed(lacking)}. Add each, with empty cells where its values are not known"
            )
        return {name: own for name, own in found.items() if own is not None}

    def _sparse(self, table: Table, names: list[str]) -> SparseColumns | None:
        """From whichever form the table has them in."""
        if not names:
            return None
        sparse = table.sparse and table.sparse.select(names)
        if sparse is None or len(sparse.names) < len(names):
            table = table.densified(names)
            sparse = SparseColumns.of(
                names, np.column_stack([numeric(table, n, nodata.CAUTIOUS) for n in names])
            )
        if (infinite := np.isinf(sparse.values.data)).any():
            cells = sparse.values.tocoo()
            place = table.place(names[cells.col[infinite][0]], cells.row[infinite][0])
            raise InputError(f"{place}: an infinity cannot be a covariate; correct it")
        return replace(sparse, names=self.sparse)
