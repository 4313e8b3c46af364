"""Fit one matrix, and write what the fit says of its cells."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from binrrr_cli.core import progress
from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.fit import Fit
from binrrr_cli.core.links import logit
from binrrr_cli.core.responses import as_table
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats
from binrrr_cli.data.assemble import read_dataset
from binrrr_cli.data.dataset import Dataset
from binrrr_cli.data.encoding import encode
from binrrr_cli.data.wanted import WantedCells, row_numbers
from binrrr_cli.methods import registry
from binrrr_cli.methods.registry import Can, Method
from binrrr_cli.tables import write
from binrrr_cli.tables.ids import id_columns
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.spelling import counted, listed
from binrrr_cli.tables.table import UNNAMED

MAX_WRITTEN_CELLS = 500_000_000
_FORMS: dict[str, write.Format] = {"probability": write.probabilities, "score": write.numbers}


@dataclass(frozen=True)
class Completion:
    data: Dataset
    rows: Rows  # as trained
    fit: Fit
    by_rows: bool  # the fit can speak of some rows without the others

    @classmethod
    def of(cls, data: Dataset, method: Method, settings: Any, seed: int) -> Completion:
        if Can.USE_COVARIATES not in method.can and (data.inputs.says_anything or data.kin):
            raise InputError(
                f"{method.name} uses no covariates, groups, coordinates or traits; leave them "
                "out, or use --method auto"
            )
        _, problem = encode(data)
        fit = method.run(problem, settings, np.random.default_rng(seed))
        return cls(data, problem.rows.as_trained(), fit, Can.PREDICT_NEW_ROWS in method.can)

    def write_matrix(self, file: BinaryIO, kind: str) -> None:
        """Every cell's "probability", "score" or "label". An observed cell keeps its label."""
        data, (n, q) = self.data, self.data.Y.shape
        keys = {} if data.ids is None else id_columns(data.id_name or "id", data.ids)
        header = [*(UNNAMED if name in data.responses else name for name in keys), *data.responses]
        form = write.labels(data.coding.classes) if kind == "label" else _FORMS[kind]
        parts: Iterable[slice] = blocks(n, q) if self.by_rows else [slice(0, n)]
        for block in parts:
            prediction = self.fit.predict(self.rows.take(block), data.Y[block])
            values = prediction.probabilities() if kind == "probability" else prediction.scores()
            if kind == "label":
                values = _is_yes(values, as_table(data.Y[block]))
            own = [column[block] for column in keys.values()]
            write.write_csv(file, [] if block.start else header, own, values, form)
            progress.advance("writing", block.start + len(values), n)

    def write_cells(self, file: BinaryIO, kind: str, cells: WantedCells) -> None:
        Y, places = self.data.Y, (cells.rows, cells.columns)
        if kind == "probability":
            values = self.fit.cell_probabilities(self.rows, Y, *places)
        elif self.by_rows:
            values = logit(self.fit.cell_probabilities(self.rows, Y, *places))
        else:
            values = self.fit.predict(self.rows, Y).scores()[places]
        form = _FORMS.get(kind) or write.labels_by_cell(self.data.coding.classes)
        if kind == "label":
            values = 2 * cells.columns + _is_yes(values, Y[places])
        write.write_csv(file, [*cells.keys, kind], list(cells.keys.values()), values[:, None], form)


def configure(name: str, values: Mapping[str, Any]) -> tuple[Method, Any]:
    method, able = registry.find(name), registry.names(Can.COMPLETE)
    if Can.COMPLETE not in method.can:
        raise InputError(f"a matrix is completed by {' or '.join(able)}, not by {method.name}")
    for key in values.keys() - set(method.setting_names):
        if owner := next((each for each in able if key in registry.find(each).setting_names), None):
            raise InputError(f"{key.replace('_', '-')} needs --method {owner}")
    return method, method.configure(values)


def ball_settings(radius: float | None, max_abs: float | None, link: str) -> dict[str, Any]:
    """Those of them that the user set."""
    values = {"radius": radius, "max_abs": max_abs, "link": None if link == "logistic" else link}
    return {key: value for key, value in values.items() if value is not None}


def read_matrix(
    x_path: Path | None, y_path: Path, cells_path: Path | None, reading: Reading
) -> tuple[Dataset, WantedCells | None]:
    """The data, grown to hold every cell that is wanted."""
    data = read_dataset(x_path, y_path, reading, completing=True)
    n, q = data.Y.shape
    if cells_path is None:
        if n * q > MAX_WRITTEN_CELLS:
            raise InputError(
                f"all {n:,} × {q:,} cells would take about {11 * n * q / 1e9:,.0f} GB to write, "
                f"and the limit is {MAX_WRITTEN_CELLS:,} cells; name those you need with --cells"
            )
        return data, None
    headers = data.id_name, data.response_name
    cells = WantedCells.read(
        cells_path, reading, data.ids or row_numbers(0, n), data.responses, headers
    )
    new_rows = cells.new_rows
    if new_rows and reading.long and x_path:  # X may have their covariates
        data, new_rows = (
            read_dataset(x_path, y_path, reading, completing=True, more_ids=new_rows),
            [],
        )
    if new_rows and (data.ids is None or data.inputs.has_covariates):
        raise InputError(
            f"{cells.source} names rows that were not read: {listed(new_rows)}. Correct them, or "
            "add each to the matrix as an empty row"
        )
    notes = [
        f"{counted(len(new), kind)} only in {cells.source}, with nothing observed: {listed(new)}."
        for kind, new in (("row", cells.new_rows), ("column", cells.new_columns))
        if new
    ]
    return replace(data.padded(new_rows, cells.new_columns), notes=(*data.notes, *notes)), cells


def _is_yes(scores: Floats, labels: np.ndarray) -> np.ndarray:
    return np.where(labels == 0, scores, labels) > 0
