"""What a kind of study gives `simulate` and `report`: a config, cells, replicates and metrics.

A kind is a subclass of `Study`, listed in `config.KINDS`. Its fields are its config's keys.
"""

import hashlib
import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, model_validator

from binrrr_cli.core.errors import InputError
from binrrr_cli.studies.contestants import Contestant, MethodEntry, contestants_of, shown
from binrrr_cli.studies.fields import Checked, Count, Many, Natural, Positive
lazy from binrrr_cli.render.figures import Picture

MAX_REPLICATES = 1_000_000

type Key = str | int | float
# Fits one method to a replicate's data, and gives its metrics and, if it has one, `acceptance`.
type Scorer = Callable[[Contestant, np.random.Generator], Mapping[str, Any]]


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Cell:
    """One point of a study's grid."""

    keys: dict[str, Key]  # the columns that name it in rows and tables
    design: dict[str, Any]  # all that its data depend on, as JSON

    @cached_property
    def id(self) -> str:
        return "c" + digest(self.keys)[:11]


@dataclass(frozen=True)
class Metric:
    """A number from 0 up. Rows hold it unscaled."""

    title: str
    percent: bool = False  # a share, from 0 to 1
    ranked: bool = True  # lower is better

    @property
    def scale(self) -> int:
        return 100 if self.percent else 1


class Study(Checked, ABC):
    METRICS: ClassVar[dict[str, Metric]] = {"seconds": Metric("Time to fit and score")}
    SHOWN: ClassVar[tuple[str, ...]] = ()  # the metrics that a report shows by default
    # Keys of a cell: one names a table's rows, one its bands, and the others name the table.
    ROW_KEY: ClassVar[str]
    BAND_KEY: ClassVar[str | None] = None
    AXES: ClassVar[tuple[str, ...]] = ()  # the keys that a report is `--by`, unless it is told one
    # Names under `methods` that the scorer answers for itself, each with any method that it runs.
    BASELINES: ClassVar[dict[str, str | None]] = {}

    study: str
    protocol: Literal["corrected", "published"] = "corrected"
    seed: Natural = 1
    replicates: Annotated[int, Field(ge=1, le=MAX_REPLICATES)] = 100
    methods: Many[MethodEntry]
    iterations: Many[Count] | None = None
    burn_in: Many[Natural] | None = None
    weight: Many[Positive] | None = None
    tau: Many[Positive] | None = None

    @model_validator(mode="after")
    def _burn_in_ends(self) -> Study:
        if self.iterations and self.burn_in and max(self.burn_in) >= min(self.iterations):
            raise ValueError(
                f"burn_in must be below iterations ({min(self.iterations)}), "
                f"not {max(self.burn_in)}"
            )
        return self

    @abstractmethod
    def cells(self) -> Iterable[Cell]:
        """The grid. Every cell has the same keys."""

    @abstractmethod
    def replicate(self, cell: Cell, rng: np.random.Generator) -> Scorer:
        """Draw one replicate's data, on which every method is then scored."""

    def prepare(self, folder: Path) -> dict[str, str]:
        """Read the files that the config in `folder` names, and give a digest of each."""
        return {}

    def data_revision(self, cell: Cell) -> str | None:
        """Of the user's code that draws the cell's data, if any does."""
        return None

    def notes(self) -> tuple[str, ...]:
        """What `prepare` read, for the user."""
        return ()

    def default_metrics(self, cell: Cell) -> tuple[str, ...]:
        """Those that a report shows for the table of `cell`, unless it is asked for another."""
        return self.SHOWN

    def describe(self, key: str, value: Key) -> str:
        """One key of a cell, as a caption or a band says it."""
        if key == "missing":
            return f"{100 * float(value):g}% missing" if value else "fully observed"
        return f"{key} = {value}"

    def figures(self, cells: list[Cell]) -> list[Picture]:
        """Figures of one table's cells, beyond the one that every table gets."""
        return []

    @property
    def _shared(self) -> dict[str, Any]:
        lists = self.model_dump(
            include={"iterations", "burn_in", "weight", "tau"}, exclude_none=True
        )
        return {key: values[0] if len(values) == 1 else values for key, values in lists.items()}

    def contestants(self) -> list[Contestant]:
        shared = self._shared | {"protocol": self.protocol}
        found = [c for entry in self.methods for c in contestants_of(entry, shared, self.BASELINES)]
        label, count = Counter(each.label for each in found).most_common(1)[0]
        if count > 1:
            raise InputError(f"methods: {label} is listed twice; keep one")
        return found

    def departures(self) -> list[str]:
        """Where the config moves the methods' settings from their defaults, for a table's notes."""

        def listed(values: Mapping[str, Any]) -> str:
            return ", ".join(f"{key} = {shown(value)}" for key, value in values.items())

        own = (
            f"{entry.label}: " * (entry.label != entry.method)
            + f"{entry.method} with {listed(entry.model_extra)}."
            for entry in self.methods
            if entry.model_extra
        )
        return [f"Samplers: {listed(self._shared)}."] * bool(self._shared) + [*own]

    def rng(self, cell: Cell, replicate: int, use: Literal["data", "fit"]) -> np.random.Generator:
        """A stream that no label, method, protocol or other cell can move."""
        return np.random.default_rng(int(digest([self.seed, cell.design, replicate, use]), 16))
