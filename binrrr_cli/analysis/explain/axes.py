"""The few directions along which a table varies most."""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.types import Floats


@dataclass(frozen=True)
class Axes:
    """A singular value decomposition."""

    values: Floats
    rows: Floats  # (rows, axes)
    columns: Floats  # (columns, axes)

    @classmethod
    def of(cls, table: Floats) -> Axes:
        left, values, right = np.linalg.svd(table, full_matrices=False)
        if not len(values):
            return cls(values, left, right.T)
        # Each axis points the way of its largest row, so that a refit does not mirror it.
        signs = np.sign(left[np.abs(left).argmax(axis=0), np.arange(len(values))])
        return cls(values, left * signs, right.T * signs)

    @property
    def shares(self) -> Floats:
        return self.values**2 / max((self.values**2).sum(), 1e-300)

    @property
    def effective_rank(self) -> float:
        """The number of equal axes that would have the same entropy."""
        shares = self.shares[self.shares > 0]
        return float(np.exp(-shares @ np.log(shares))) if len(shares) else 0.0

    def biplot(self) -> tuple[Floats, Floats]:
        """Rows and columns on two axes; their inner products approximate the table."""
        padding = ((0, 0), (0, max(2 - len(self.values), 0)))
        rows, columns = self.rows[:, :2], (self.columns * self.values)[:, :2]
        return np.pad(rows, padding), np.pad(columns, padding)
