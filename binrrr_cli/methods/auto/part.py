"""One way to predict from Rows. The blend knows its parts only by this."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from binrrr_cli.core.problem import Problem
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.threads import in_threads
from binrrr_cli.core.types import AnyFloats, Floats, Ints
from binrrr_cli.methods.gaussian.doubt import Doubt
from binrrr_cli.methods.gaussian.posterior import Size

_THREADED_CELLS = 20_000  # observed; below this, threads would only wait for the interpreter


class View(NamedTuple):
    """What a part says of some rows."""

    logits: Floats  # (rows, responses) of the mean probabilities
    doubt: Doubt | None = None  # without one, the part counts with the last before it that has one


@dataclass(frozen=True)
class Setting:
    """What a part may use in learning, besides its problem."""

    rng: np.random.Generator
    # The rows on which a trial fit will be weighed. None in the final fit, which may be stored.
    held_out: Problem | None = None
    earlier: Mapping[str, Part] = field(default_factory=dict)  # other parts, of this same problem
    trials: Mapping[str, Part] = field(default_factory=dict)  # in the final fit, the last trial's

    @property
    def is_trial(self) -> bool:
        return self.held_out is not None


@dataclass(frozen=True, kw_only=True)
class Part(ABC):
    """A subclass is a frozen dataclass, named by one line of `parts.PARTS`."""

    name: ClassVar[str]
    # What a model file holds of it, in the notation of store/records.py: nothing of any one row.
    stored: ClassVar[Mapping[str, str]]
    records: ClassVar[
        Mapping[str, type]
    ] = {}  # classes that `stored` names, with their own `stored`
    usual_weight: ClassVar[float]  # the prior mean of its weight, relative to the others',
    weight_sd: ClassVar[float] = 0.3  # and the prior's spread
    price: ClassVar[float] = 0.0  # the share of the loss that it must save, for its time
    needs: ClassVar[tuple[str, ...]] = ()  # parts that it takes from `Setting.earlier`
    replaces: ClassVar[tuple[str, ...]] = ()  # parts that it holds as a special case
    straight: ClassVar[bool] = False  # its score is linear in X, so the method `linear` uses it
    separate: ClassVar[bool] = False  # it fits each response apart, at a cost that adds up
    threaded: ClassVar[bool] = False  # it shares its work among any number of cores

    # The training rows' logits, each as if its row had been held out: a full table, or the
    # observed cells in the pattern of Y. It is never stored.
    left_out: AnyFloats | None = field(default=None, repr=False)

    # The same as a full table, but with each row's other labels left in, where that can be done.
    left_out_by_cell: Floats | None = field(default=None, repr=False)

    @classmethod
    @abstractmethod
    def suits(cls, problem: Problem) -> bool:
        """Whether it could win on a problem of this form and size."""

    @classmethod
    @abstractmethod
    def learn(cls, problem: Problem, setting: Setting) -> Self:
        """The rows come in a random order, and each has an observed response."""

    @abstractmethod
    def view(self, rows: Rows) -> View:
        """For a block of rows, in the `rows.precision`."""

    def cell_logits(self, rows: Rows, at: Ints, columns: Ints) -> Floats:
        """For a block of rows, at the cells `[at, columns]` alone."""
        return self.view(rows).logits[at, columns]

    def influence(self, view: View) -> Floats | float:
        """How far a training label has moved its own logit, for each unit of its residual."""
        return 0.0 if view.doubt is None else view.doubt.moderating_variance()

    def random_effects(self) -> Mapping[int | None, Size]:
        """The size of each grouping's effects in it, and under None that of the spatial one."""
        return {}

    @property
    def switched(self) -> float | None:
        """The share of labels that it takes to be switched, if it can tell."""
        return None


def learn_parts(kinds: Sequence[type[Part]], problem: Problem, setting: Setting) -> dict[str, Part]:
    """By name: first all that need no other, side by side. The slowest start first, but for those
    that can fill all cores by themselves at the end."""
    parts: dict[str, Part] = {}
    rngs = dict(zip(kinds, setting.rng.spawn(len(kinds)), strict=True))

    def learn(kind: type[Part]) -> Part:
        return kind.learn(problem, replace(setting, rng=rngs[kind], earlier=parts))

    each = in_threads if problem.Y.size >= _THREADED_CELLS else map
    for dependent in False, True:
        due = [kind for kind in kinds[::-1] if bool(kind.needs) == dependent]
        due.sort(key=lambda kind: kind.threaded)
        parts |= {part.name: part for part in each(learn, due)}
    return parts
