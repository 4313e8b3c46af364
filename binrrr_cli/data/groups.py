"""Groups as numbers, and the names by which a new row can join one."""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.rows import UNKNOWN
from binrrr_cli.core.types import Ints
from binrrr_cli.data.inputs import Grouping, Inputs
from binrrr_cli.data.levels import level_places
from binrrr_cli.stats.clusters import LEAST_MEMBERS


@dataclass(frozen=True)
class KnownGroups:
    column: str | None
    names: tuple[str, ...]  # of the groups that have the first codes

    @classmethod
    def learn(cls, grouping: Grouping) -> tuple[KnownGroups, Ints]:
        """And each row's code. A smaller group's effect would give its rows' responses away."""
        codes = grouping.codes
        if grouping.column is None:
            return cls(None, ()), codes
        _, first, sizes = np.unique(codes, return_index=True, return_counts=True)
        labels = np.array(grouping.labels.levels, object)[grouping.labels.codes[first]]
        # By name, so that nothing is stored of the order of the rows.
        lasting = sorted(np.flatnonzero(sizes >= LEAST_MEMBERS), key=labels.__getitem__)
        order = np.concatenate([lasting, np.flatnonzero(sizes < LEAST_MEMBERS)]).astype(int)
        return cls(grouping.column, tuple(labels[lasting])), order.argsort()[codes]

    def codes(self, inputs: Inputs) -> Ints:
        for grouping in inputs.groupings:
            if self.names and grouping.column == self.column:
                return level_places(grouping.labels, self.names)[grouping.labels.codes]
        return np.full(len(inputs), UNKNOWN)
