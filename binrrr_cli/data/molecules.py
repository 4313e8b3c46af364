"""Compounds from their SMILES: Morgan fingerprints and Murcko scaffolds, by RDKit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array, hstack

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Flags, Sparse
from binrrr_cli.tables.sparse import SparseColumns
from binrrr_cli.tables.spelling import counted
from binrrr_cli.tables.table import Table, Text


@dataclass(frozen=True)
class Fingerprint:
    column: str  # of the SMILES
    radius: int = 2
    bits: int = 2048

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.column} bit {bit}" for bit in range(self.bits))


@dataclass(frozen=True)
class Compounds:
    fingerprint: Fingerprint
    bits: Sparse
    scaffolds: Text | None

    @classmethod
    def read(
        cls, table: Table, fingerprint: Fingerprint, with_scaffolds: bool = False
    ) -> Compounds:
        """A SMILES that does not parse sets no bit."""
        smiles = table.words(table.require(fingerprint.column, "the compounds' SMILES"))
        describe = _describer(fingerprint, with_scaffolds)
        on, scaffolds = zip(*map(describe, smiles.levels), strict=True)
        ends = np.cumsum([0, *map(len, on)])
        values = np.ones(ends[-1], np.float32), np.concatenate(on), ends
        bits = csr_array(values, (len(on), fingerprint.bits))[smiles.codes]
        return cls(
            fingerprint,
            bits,
            Text.of(np.array(scaffolds, object))[smiles.codes] if with_scaffolds else None,
        )

    @property
    def unreadable(self) -> Flags:
        return np.diff(self.bits.indptr) == 0

    def after(self, others: SparseColumns | None) -> SparseColumns:
        own = SparseColumns(self.fingerprint.names, self.bits)
        if others is None:
            return own
        return SparseColumns.of(others.names + own.names, hstack([others.values, own.values]))

    def name_unreadable(self, table: Table, consequence: str) -> list[str]:
        if not len(rows := np.flatnonzero(self.unreadable)):
            return []
        name = table.require(self.fingerprint.column, "--smiles")
        first = table.take(rows[:10])
        cells = zip(first.rows, first.text(name).cells(), strict=True)
        shown = ", ".join(f"'{smiles[:60]}' (row {row})" for row, smiles in cells)
        more = f" and {len(rows) - 10:,} more" * (len(rows) > 10)
        return [
            f"{table.source}, column '{name}': {consequence} {counted(len(rows), 'row')} whose "
            f"SMILES does not parse: {shown}{more}."
        ]


def _describer(fingerprint: Fingerprint, with_scaffolds: bool) -> Callable[[str], tuple[Any, str]]:
    try:
        from rdkit import Chem, rdBase
        from rdkit.Chem import rdFingerprintGenerator
    except ImportError:
        raise InputError("SMILES need RDKit; install it with: pip install 'binrrr[chem]'") from None
    morgan = rdFingerprintGenerator.GetMorganGenerator(
        radius=fingerprint.radius, fpSize=fingerprint.bits
    )

    def describe(smiles: str) -> tuple[Any, str]:
        """A compound without rings has no scaffold, and is a group with its own copies."""
        with rdBase.BlockLogs():
            molecule = Chem.MolFromSmiles(smiles)
            if molecule is None:
                return np.zeros(0, np.int32), ""
            on = np.array(morgan.GetFingerprint(molecule).GetOnBits(), np.int32)
            if not with_scaffolds:
                return on, ""
            core = Chem.MolToSmiles(Chem.MurckoDecompose(molecule), isomericSmiles=False)
            return on, core or Chem.MolToSmiles(molecule, isomericSmiles=False)

    return describe
