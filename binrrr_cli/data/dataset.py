"""A user's covariates and responses, read, checked and joined."""

from dataclasses import dataclass, field, replace

import numpy as np

from binrrr_cli.core.types import AnyFloats, AnyLabels, Ints
from binrrr_cli.data.columns import is_sparse
from binrrr_cli.data.inputs import Inputs
from binrrr_cli.data.kin import Kin
from binrrr_cli.data.roles import Roles
from binrrr_cli.methods.registry import Can, Method
from binrrr_cli.tables.coding import Coding
from binrrr_cli.tables.sparse import padded
from binrrr_cli.tables.table import Table


@dataclass(frozen=True)
class Dataset:
    inputs: Inputs
    Y: AnyLabels
    responses: tuple[str, ...]
    coding: Coding
    id_name: str | None = None
    ids: list[str] | None = None
    notes: tuple[str, ...] = ()  # what was read, for the user
    # The count, class or potency behind each yes, in the shape and the form of Y. Larger is
    # more, and cells that are no yes hold 0. None where all yeses are alike.
    grades: AnyFloats | None = None
    kin: Kin = field(default_factory=Kin)
    response_name: str | None = None  # the header of the column ids, in a list of cells

    @property
    def covariates(self) -> Table:
        return self.inputs.table

    @property
    def groups(self) -> Ints | None:
        return self.inputs.units

    @property
    def roles(self) -> Roles:
        return Roles.of(self.inputs, self.id_name)

    def unused_by(self, method: Method) -> list[str]:
        """A note on what is known here, and of no use to that method."""
        given = {
            "coordinates": self.inputs.coordinates is not None,
            "traits": self.kin.traits is not None,
            "tree": self.kin.tree is not None,
        }
        unused = [name for name, is_given in given.items() if is_given]
        if Can.MODEL_GROUPS not in method.can:
            note = f"{method.name} cannot use the {' or '.join(unused)}; auto and linear can."
            return [note] if unused else []
        limits = {
            "groups only shape the folds": any(each.column for each in self.inputs.groupings),
            "places are not used": given["coordinates"],
            "traits and a tree serve only responses that were never observed": bool(self.kin),
        }
        met = [limit for limit, applies in limits.items() if applies]
        if not (met and is_sparse(self.inputs)):
            return []
        return [f"With sparse covariates, {'; '.join(met)}."]

    def take(self, rows: Ints) -> Dataset:
        return replace(
            self,
            inputs=self.inputs.take(rows),
            Y=self.Y[rows],
            grades=None if self.grades is None else self.grades[rows],
            ids=None if self.ids is None else [self.ids[row] for row in rows.tolist()],
        )

    def padded(self, ids: list[str], responses: list[str]) -> Dataset:
        """With further rows and responses, of which nothing is known."""
        more, classes = (len(ids), len(responses)), self.coding.classes
        return replace(
            self,
            inputs=self.inputs.padded(len(ids)),
            Y=padded(self.Y, *more),
            responses=(*self.responses, *responses),
            coding=replace(self.coding, classes=classes + classes[:1] * len(responses)),
            ids=self.ids and self.ids + ids,
            grades=None if self.grades is None else padded(self.grades, *more),
        )

    def in_id_order(self) -> Dataset:
        """The rows in one order, so that no random fold depends on how the tables were sorted."""
        ids = self.ids or []
        order = sorted(range(len(ids)), key=ids.__getitem__)
        order.sort(key=list(map(len, ids)).__getitem__)  # by length first: 9 before 10
        return self if order == sorted(order) else self.take(np.array(order))
