"""What is known of the responses themselves: their traits, taxonomy and tree."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.tables import covariates, ids
from binrrr_cli.tables.names import match_names, require_distinct
from binrrr_cli.tables.newick import Tree
from binrrr_cli.tables.read import read_table
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.source import read_text
from binrrr_cli.tables.spelling import counted, listed, name_key
from binrrr_cli.tables.table import UNNAMED, Column, Table, Text
from binrrr_cli.tables.transposed import is_lineage

_NO_TAXON = re.compile(r"(\w__)?(unassigned|unclassified|unknown|uncultured)?", re.IGNORECASE)


@dataclass(frozen=True)
class Traits:
    names: tuple[str, ...]  # of the responses, one for each row of the table
    table: Table  # typed as covariates are: numbers with NaN, or levels with ""

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        table: Table,
        categorical: Sequence[str] = (),
        training: bool = True,
    ) -> Traits:
        """A column of lineages becomes a category for each rank. Unless they are for `training`,
        the columns are left for a model to type, as it did its own."""
        require_distinct(names, table.source, "row")
        columns: dict[str, Column] = {}
        declared = table.matching(categorical)
        for name, column in table.columns.items():
            if is_lineage(name, column):
                declared += (ranks := _ranks(name, table.words(name)))
                columns.update(ranks)
            else:
                columns[name] = column
        table = replace(table, columns=columns)
        return cls(tuple(names), covariates.typed(table, declared) if training else table)

    def among(self, names: Sequence[str]) -> Table:
        """A row for each of these responses, in any spelling. An unknown one has only gaps."""
        place_of = {name: place for place, name in enumerate(self.names)}
        found = match_names(names, self.names)
        return self.table.take_or_empty(np.array([place_of.get(n or "", -1) for n in found]))

    def beside(self, other: Traits) -> Traits:
        names = self.names + tuple(_lacking(other.names, self.names))
        table = self.among(names)
        return Traits(names, replace(table, columns=other.among(names).columns | table.columns))


@dataclass(frozen=True)
class Kin:
    """Either may lack some of the responses, and hold others that were never observed."""

    traits: Traits | None = None
    tree: Tree | None = None

    def __bool__(self) -> bool:
        return self.traits is not None or self.tree is not None

    @classmethod
    def read(cls, reading: Reading, responses: Sequence[str], training: bool = True) -> Kin:
        return cls(
            _read_traits(reading.traits, reading, responses, training) if reading.traits else None,
            Tree.parse(read_text(reading.tree, *reading.encoding[-1:]), str(reading.tree))
            if reading.tree
            else None,
        )

    def with_traits(self, traits: Traits) -> Kin:
        return replace(self, traits=self.traits.beside(traits) if self.traits else traits)

    def others(self, responses: Sequence[str]) -> list[str]:
        """The names here that are none of these responses."""
        names = _lacking(self.traits.names if self.traits else (), responses)
        return names + _lacking(self.tree.tips if self.tree else (), [*responses, *names])

    def describe(self, responses: Sequence[str]) -> list[str]:
        """The names that match and those that do not. If none matches, that is refused."""
        notes = []
        if self.traits:
            table = self.traits.table
            notes += _matches(self.traits.names, responses, "the traits", table.source)
            notes += [f"{table.source}: {covariates.describe(table, 'trait')}.", *table.notes]
        return notes + (_matches(self.tree.tips, responses, "the tree") if self.tree else [])


def _ranks(name: str, lineages: Text) -> dict[str, Text]:
    """A level is the whole lineage down to its rank, since names recur in other branches."""

    def down_to(rank: int, lineage: str) -> str:
        taxa = [taxon.strip() for taxon in lineage.split(";")][:rank]
        return "" if len(taxa) < rank or _NO_TAXON.fullmatch(taxa[-1]) else ";".join(taxa)

    depth = max(level.rstrip("; ").count(";") for level in lineages.levels) + 1
    return {
        f"{name} {rank}": lineages.renamed(partial(down_to, rank)) for rank in range(1, depth + 1)
    }


def _read_traits(path: Path, reading: Reading, responses: Sequence[str], training: bool) -> Traits:
    """The responses' names are in the column that holds most of them, or else in the first."""
    own = Reading(
        na=reading.na, decimal=reading.decimal, encoding=reading.encoding[-1:], sheet=("traits",)
    )
    table = read_table(path, own)
    keys = set(map(name_key, responses))
    worded = [name for name, column in table.columns.items() if isinstance(column, Text)]
    if not worded:
        raise InputError(f"{table.source} needs a column with the names of the responses")
    if ids.is_row_count(table, worded[0]) and len(worded) > 1:
        worded = [
            *worded[1:],
            worded[0],
        ]  # row numbers name the responses only if nothing else does
    column = max(worded, key=lambda name: len(keys & {*map(name_key, table.text(name).levels)}))
    names = table.text(column).cells()
    return Traits.of(names, table.without([column, UNNAMED]), reading.categorical, training)


def _lacking(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    found = match_names(wanted, names)
    return [name for name, match in zip(wanted, found, strict=True) if match is None]


def _matches(
    names: Sequence[str], responses: Sequence[str], what: str, source: str = ""
) -> list[str]:
    lacking, extra = _lacking(responses, names), _lacking(names, responses)
    if len(lacking) == len(responses):
        raise InputError(
            f"{source + ': ' if source else ''}no name in {what} ({listed(names, 3)}) is that of "
            f"a response ({listed(responses, 3)}); spell them alike"
        )
    return [
        f"{counted(len(some), noun)} {where}: {listed(some)}."
        for some, noun, where in (
            (lacking, "response", f"not in {what}"),
            (extra, "name", f"only in {what}"),
        )
        if some
    ]
