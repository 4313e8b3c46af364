"""The responses' traits and tree as numbers, and as kernels over the responses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.limits import require_memory
from binrrr_cli.core.responses import TREE
from binrrr_cli.core.types import Floats
from binrrr_cli.data import columns
from binrrr_cli.data.inputs import Inputs
from binrrr_cli.data.kin import Kin
from binrrr_cli.data.levels import Levels, levels_of
from binrrr_cli.data.roles import Roles
from binrrr_cli.stats.scaling import Scaling

_LARGEST = 4.0  # standard deviations of a trait
_MOST_SEPARATE = 2**25  # numbers in all the traits' own kernels; beyond that they share one weight


@dataclass(frozen=True)
class Relatives:
    traits: tuple[str, ...]
    levels: tuple[Levels, ...]
    scaling: Scaling  # a number to standard deviations; a level's 0/1 column is only centred
    values: Floats  # (responses, columns) scaled, with 0 for a gap
    tree: Floats | None  # the correlations of Brownian motion along it

    @classmethod
    def learn(cls, kin: Kin, responses: Sequence[str]) -> Relatives:
        q = len(responses)
        require_memory(
            100 * q * q, f"the kinship of {q:,} responses", "leave out --traits and --tree"
        )
        names: tuple[str, ...] = ()
        levels: tuple[Levels, ...] = ()
        values = np.zeros((q, 0))
        if kin.traits is not None:
            table = kin.traits.among(responses)
            names, levels = tuple(table.names), tuple(map(levels_of, table.columns.values()))
            values = columns.matrix(Inputs(table), levels, sparse=False)
        known = np.isfinite(values)
        means = np.nansum(values, axis=0) / np.maximum(known.sum(axis=0), 1)
        factor = Scaling.learn(np.where(known, values, means)).factor
        for own, at in zip(levels, columns.slices(levels), strict=True):
            if own is not None:
                factor[at] = factor[at] > 0
        scaling = Scaling(means, factor)
        return cls(
            names,
            levels,
            scaling,
            _scaled(values, scaling),
            kin.tree.correlation(responses) if kin.tree else None,
        )

    def including(self, kin: Kin, responses: Sequence[str], others: Sequence[str]) -> Relatives:
        """With further responses after its own. What `kin` does not say of them is not known."""
        if (kin.traits and not self.traits) or (kin.tree and self.tree is None):
            option = "--traits" if kin.traits and not self.traits else "--tree"
            raise InputError(f"this model was fitted without {option}; fit it again with {option}")
        values, tree = np.zeros((len(others), self.values.shape[1])), None
        if kin.traits is not None:
            categories = tuple(
                name for name, own in zip(self.traits, self.levels, strict=True) if own is not None
            )
            inputs = Roles(self.traits, categories).read(kin.traits.among(others))
            values = _scaled(columns.matrix(inputs, self.levels, sparse=False), self.scaling)
        if self.tree is not None:
            names = [*responses, *others]
            tree = kin.tree.correlation(names) if kin.tree else np.eye(len(names))
            if not kin.tree:
                tree[: len(responses), : len(responses)] = self.tree
        return replace(self, values=np.vstack([self.values, values]), tree=tree)

    def kernels(self) -> dict[str, Floats]:
        """One for each trait, one for their smooth effect together, and one for the tree."""
        parts = [self.values[:, at] for at in columns.slices(self.levels)]
        kernels = {} if self.tree is None else {TREE: self.tree}
        if not parts:
            return kernels
        linear = self.values @ self.values.T / len(parts)
        # Two responses that are drawn at random lie at a squared distance of about 2.
        kernels["traits"] = np.exp(linear - (linear.diagonal() + linear.diagonal()[:, None]) / 2)
        if len(parts) * linear.size > _MOST_SEPARATE:
            return kernels | {"traits, straight": linear}
        return kernels | {
            f"trait: {name}": each @ each.T for name, each in zip(self.traits, parts, strict=True)
        }


def _scaled(values: Floats, scaling: Scaling) -> Floats:
    return np.nan_to_num(scaling.apply(values)).clip(-_LARGEST, _LARGEST)
