"""A model's predictions for new rows as CSV, made and written in blocks, in bounded memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from binrrr_cli.analysis.model import Model
from binrrr_cli.core import progress
from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.limits import require_memory
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.data.newrows import NewRows
from binrrr_cli.data.wanted import WantedCells, row_numbers
from binrrr_cli.tables import write
from binrrr_cli.tables.ids import id_columns
from binrrr_cli.tables.names import require_distinct
from binrrr_cli.tables.spelling import listed
from binrrr_cli.tables.table import UNNAMED

_BLOCK_ROWS, _BLOCK_CELLS = 8000, 2**21
_MEMORY_PER_DRAW = 40
_MOST_NOTES = 30


class Doubts:
    """What in the new rows the model cannot use, or has never seen the like of."""

    def __init__(self, model: Model) -> None:
        self._model, self._notes = model, dict[str, None]()
        self._outside = np.zeros(len(model.roles.covariates), int)

    def watching(self, pieces: Iterable[NewRows]) -> Iterator[NewRows]:
        for piece in pieces:
            notes = self._model.encoding.unseen(piece.inputs.table)
            if piece.given is not None and not self._model.fit.diagnostics().get("row_factors"):
                notes.append(
                    "This model has no row factors, so given responses tell little of others."
                )
            self._notes.update(dict.fromkeys(notes[: _MOST_NOTES - len(self._notes)]))
            self._outside += self._model.encoding.outside(piece.inputs.table)
            yield piece

    @property
    def notes(self) -> list[str]:
        return [*self._notes, *self._model.encoding.describe_outside(self._outside)]


@dataclass(frozen=True)
class Predictor:
    """What is asked of each cell: its "probability", "score" or "label", and perhaps limits."""

    model: Model
    kind: str = "probability"
    level: float | None = None

    richness: bool = False
    novelty: bool = False

    def write_table(self, file: BinaryIO, pieces: Iterable[NewRows]) -> None:
        """A line for each row, and a column for each response."""
        names = [name + suffix for name in self.model.responses for suffix in self._suffixes]
        form = self._form(write.labels(self.model.coding.classes))
        for new in self._blocks(pieces):
            values = self._values(new).reshape(len(new), -1)
            self._write_wide(file, new, new.keys, names, values, form, self._of_rows(new))

    def write_draws(self, file: BinaryIO, pieces: Iterable[NewRows], count: int, seed: int) -> None:
        """So many lines for each row, each with one joint draw of all responses."""
        rng, q = np.random.default_rng(seed), len(self.model.responses)
        form = write.with_gaps(write.labels(self.model.coding.classes))
        require_memory(_MEMORY_PER_DRAW * count * q, f"{count:,} draws", "ask for fewer")
        for new in self._blocks(pieces, count):
            drawn = new.inputs.blanked(self.model.sample(new.inputs, new.labels, count, rng))
            values = drawn.reshape(-1, q).astype(float)
            keys = {
                name: [cell for cell in cells for _ in range(count)]
                for name, cells in (new.keys or {"row": new.names}).items()
            }
            keys["draw"] = row_numbers(0, count) * len(new)
            extra = {name: each.repeat(count) for name, each in self._of_rows(new).items()}
            extra |= {"richness": values.sum(axis=1)} if self.richness else {}
            self._write_wide(file, new, keys, list(self.model.responses), values, form, extra)

    def write_cells(self, file: BinaryIO, new: NewRows, cells: WantedCells) -> None:
        for kind, unknown in (("rows", cells.new_rows), ("responses", cells.new_columns)):
            if unknown:
                raise InputError(
                    f"{cells.source} names {kind} that are not in "
                    f"{new.inputs.table.source if kind == 'rows' else 'the model'}: "
                    f"{listed(unknown)}. Correct or delete them"
                )
        rows, at = np.unique(cells.rows, return_inverse=True)
        order, values = np.argsort(at), np.empty((len(at), len(self._suffixes)))
        given = None if new.given is None else new.given[rows]
        wanted = NewRows(new.inputs.take(rows), given, None, {}, 0)
        by_cells = self.kind == "probability" and self.level is None
        for block in self._blocks([wanted], int(given is not None or not by_cells)):
            ends = np.searchsorted(at, [block.start, block.start + len(block)], sorter=order)
            inside = order[slice(*ends)]
            places = at[inside] - block.start, cells.columns[inside]
            if by_cells:
                values[inside, 0] = self.model.predict(block.inputs, block.labels).at_cells(*places)
            else:
                values[inside] = self._values(block)[places]
        if wanted.inputs.unreadable is not None:
            values[wanted.inputs.unreadable[at]] = np.nan
        self._write_long(file, cells.keys, cells.columns, values)

    def write_top(self, file: BinaryIO, pieces: Iterable[NewRows], count: int) -> None:
        """For each response, the `count` likeliest of the rows where it is not given."""
        q = len(self.model.responses)
        best, names = np.empty((0, q, len(self._suffixes))), np.empty((0, q), object)
        for new in self._blocks(pieces):
            values = self._values(new)
            if new.given is not None:
                values[new.labels != 0] = np.nan
            own = np.broadcast_to(np.array(new.names, object)[:, None], values.shape[:2])
            best, names = np.concatenate([best, values]), np.concatenate([names, own])
            kept = np.argsort(-best[..., 0], axis=0, kind="stable")[:count], np.arange(q)
            best, names, id_name = best[kept], names[kept], new.id_name
        columns, ranks = np.nonzero(~np.isnan(best[..., 0]).T)
        ids = names[ranks, columns].tolist()
        keys = id_columns("row" if id_name is None else id_name or "id", ids)
        keys["response"] = [self.model.responses[column] for column in columns]
        self._write_long(file, keys, columns, best[ranks, columns])

    @property
    def _suffixes(self) -> list[str]:
        return [""] if self.level is None else ["", "_lower", "_upper"]

    def _blocks(self, pieces: Iterable[NewRows], copies: int = 1) -> Iterator[NewRows]:
        width = max(
            len(self.model.responses) * len(self._suffixes) * copies, _BLOCK_CELLS // _BLOCK_ROWS
        )
        for piece in pieces:
            for block in blocks(len(piece), width, _BLOCK_CELLS):
                yield (new := piece.take(block))
                progress.advance("predicting", new.start + len(new), piece.start + len(piece))

    def _values(self, new: NewRows) -> Floats:
        """Of the shape (rows, responses, suffixes), with NaN for a row that cannot be read."""
        given = new.labels
        if self.kind == "label":
            layers = [self.model.is_yes(new.inputs, given)]
        elif self.kind == "score":
            layers = [self.model.predict(new.inputs, given).scores()]
        else:
            prediction = self.model.predict(new.inputs, given)
            limits = () if self.level is None else prediction.interval(self.level)
            layers = [prediction.probabilities(), *limits]
        return new.inputs.blanked(np.stack(layers, -1, dtype=float))

    def _of_rows(self, new: NewRows) -> dict[str, Floats]:
        """The columns that speak of a whole row."""
        columns = {}
        if self.richness:
            columns["richness"] = self.model.richness(new.inputs, new.labels)
        if self.richness and self.level is not None:
            limits = self.model.richness_interval(new.inputs, new.labels, self.level)
            columns["richness_lower"], columns["richness_upper"] = limits
        if self.novelty:
            columns["novelty"] = self.model.novelty(new.inputs)
        return {name: new.inputs.blanked(values) for name, values in columns.items()}

    def _write_wide(
        self,
        file: BinaryIO,
        new: NewRows,
        keys: dict[str, list[str]],
        names: list[str],
        values: Floats,
        form: write.Format,
        extra: dict[str, Floats],
    ) -> None:
        header = []
        if not new.start:
            header = [
                *(name or (UNNAMED if "id" in names else "id") for name in keys),
                *names,
                *extra,
            ]
            require_distinct(header, "the predictions")
        if extra:
            form = write.beside(form, len(names), write.with_gaps(write.numbers))
            values = np.column_stack([values, *extra.values()])
        write.write_csv(file, header, list(keys.values()), values, form)

    def _form(self, labels: write.Format) -> write.Format:
        forms = {"probability": write.probabilities, "score": write.numbers, "label": labels}
        return write.with_gaps(forms[self.kind])

    def _write_long(
        self, file: BinaryIO, keys: dict[str, list[str]], columns: Ints, values: Floats
    ) -> None:
        if self.kind == "label":
            values = 2 * columns[:, None] + values
        header = [*keys, *(self.kind + suffix for suffix in self._suffixes)]
        form = self._form(write.labels_by_cell(self.model.coding.classes))
        write.write_csv(file, header, list(keys.values()), values, form)
