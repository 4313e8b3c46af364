"""`study: completion`: recover the probabilities behind a partly observed matrix of low rank."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from binrrr_cli.core.links import logistic
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.types import Floats, Labels
from binrrr_cli.data.synthetic import with_gaps
from binrrr_cli.methods import registry
from binrrr_cli.methods.nuclear.method import MAX_CELLS
from binrrr_cli.studies.contestants import Contestant, contestants_of
from binrrr_cli.studies.fields import Checked, Count, Many
from binrrr_cli.studies.study import Cell, Metric, Study
lazy from binrrr_cli.render.figures import Picture
lazy from binrrr_cli.studies.kinds import completion_figures

GUESSES = 100
_MOST_DRAWN = 3  # of a sweep
_PARTS = ("all", "observed", "unobserved")
_HALF, _RANDOM, _TRUE_RADIUS = "half", "random", "nuclear-true"  # the study's own baselines


def hellinger(p: Floats, other: Floats) -> Floats:
    """The squared Hellinger distance between two coins, cell by cell."""
    return (np.sqrt(p) - np.sqrt(other)) ** 2 + (np.sqrt(1 - p) - np.sqrt(1 - other)) ** 2


@dataclass(frozen=True)
class SimulatedMatrix:
    scores: Floats
    labels: Labels
    observed: Labels

    @classmethod
    def draw(
        cls, rng: np.random.Generator, rows: int, columns: int, rank: int, missing: float
    ) -> SimulatedMatrix:
        scores = rng.standard_normal((rows, rank)) @ rng.standard_normal((rank, columns))
        labels = np.where(rng.random(scores.shape) < logistic(scores), np.int8(1), np.int8(-1))
        return cls(scores, labels, with_gaps(labels, missing, rng))

    def estimate(self, entrant: Contestant, rng: np.random.Generator) -> Floats:
        if entrant.name == _HALF:
            return np.full(self.scores.shape, 0.5)
        problem = Problem.of(np.empty((len(self.scores), 0)), self.observed)
        if entrant.name == _TRUE_RADIUS and entrant.method:
            radius = float(np.linalg.norm(self.scores, "nuc"))
            entrant = replace(entrant, settings=entrant.method.configure({"radius": radius}))
        fit = entrant.fit(problem, rng)
        return fit.predict(problem.rows.as_trained(), self.observed).probabilities()

    def by_part(self, distances: Floats) -> dict[str, Floats]:
        seen = self.observed != 0
        return dict(zip(_PARTS, (distances, distances[seen], distances[~seen]), strict=True))

    def __call__(self, entrant: Contestant, rng: np.random.Generator) -> dict[str, float]:
        truth = logistic(self.scores)
        if entrant.name == _RANDOM:  # the exact mean over uniform guesses
            distances = 2 - 4 / 3 * (np.sqrt(truth) + np.sqrt(1 - truth))
        else:
            distances = hellinger(truth, self.estimate(entrant, rng))
        return {f"hellinger_{part}": float(d.mean()) for part, d in self.by_part(distances).items()}


class Shape(Checked):
    rows: Count
    columns: Count


class CompletionStudy(Study):
    METRICS: ClassVar[dict[str, Metric]] = {
        f"hellinger_{part}": Metric(f"Mean squared Hellinger distance on {part} cells")
        for part in _PARTS
    } | Study.METRICS
    SHOWN: ClassVar[tuple[str, ...]] = tuple(f"hellinger_{part}" for part in _PARTS)
    ROW_KEY: ClassVar[str] = "size"
    BAND_KEY: ClassVar[str | None] = "missing"
    BASELINES: ClassVar[dict[str, str | None]] = {
        _TRUE_RADIUS: "nuclear",
        _HALF: None,
        _RANDOM: None,
    }

    dimensions: Many[Shape] = Field([{"rows": 40, "columns": 40}], validate_default=True)
    rank: Many[Count] = Field([2])
    missing: Many[Annotated[float, Field(gt=0, lt=1)]] = Field([0.5])

    @model_validator(mode="after")
    def _every_cell_can_be_drawn(self) -> Self:
        for shape in self.dimensions:
            size, cells = f"{shape.rows} × {shape.columns}", shape.rows * shape.columns
            if cells > MAX_CELLS:
                raise ValueError(f"dimensions: {size} is over {MAX_CELLS:,} cells")
            if max(self.rank) > min(shape.rows, shape.columns):
                raise ValueError(f"rank must be at most the shorter side of {size}")
            if not all(0 < round(share * cells) < cells for share in self.missing):
                raise ValueError(f"missing must remove some of the {size} cells and leave some")
        return self

    def cells(self) -> Iterator[Cell]:
        for rank, missing, shape in itertools.product(self.rank, self.missing, self.dimensions):
            design = {"rank": rank, "missing": missing}
            size = f"{shape.rows}×{shape.columns}"
            yield Cell({"size": size, **design}, {**shape.model_dump(), **design})

    def replicate(self, cell: Cell, rng: np.random.Generator) -> SimulatedMatrix:
        return SimulatedMatrix.draw(rng, **cell.design)

    def figures(self, cells: list[Cell]) -> list[Picture]:
        """The first replicate of the smallest matrix, drawn and fitted again."""
        cell = min(cells, key=lambda cell: cell.design["rows"] * cell.design["columns"])
        sample = self.replicate(cell, self.rng(cell, 1, "data"))
        drawn = {name.lower() for name in (_TRUE_RADIUS, *registry.names(registry.Can.COMPLETE))}
        estimates = {
            entrant.label: sample.estimate(entrant, self.rng(cell, 1, "fit"))
            for entry in self.methods
            if entry.method.lower() in drawn
            for entrant in itertools.islice(contestants_of(entry, {}, self.BASELINES), _MOST_DRAWN)
        }
        truth, rng = logistic(sample.scores), self.rng(cell, 1, "fit")

        def summed(estimate: Floats) -> list[float]:
            return [
                float(part.sum()) for part in sample.by_part(hellinger(truth, estimate)).values()
            ]

        guesses = np.array([summed(rng.random(truth.shape)) for _ in range(GUESSES)])
        others = {"always ½": np.full(truth.shape, 0.5), **estimates}
        where = f"{cell.keys['size']}, rank {cell.keys['rank']}, replicate 1"
        return [
            completion_figures.labels(sample.labels, sample.observed, where),
            completion_figures.probabilities(truth, estimates, where),
            completion_figures.residuals(truth, estimates, where),
            completion_figures.distances(
                guesses, {name: summed(p) for name, p in others.items()}, _PARTS, where
            ),
        ]
