"""From a file of any format to a Table. Its first bytes tell the format, and never its name."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from binrrr_cli.tables import formats, source
from binrrr_cli.tables.grid import TextFile
from binrrr_cli.tables.layout import Row
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.table import Table
from binrrr_cli.tables.workbook import sheet_text

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PARQUET, _MATRIX_MARKET = b"PAR1\x15", b"%%MatrixMarket"


def read_table(path: Path, reading: Reading, text: Iterable[str] = (), letter: str = "x") -> Table:
    return TableFile.open(path, reading, letter=letter).load(text)


@dataclass(frozen=True)
class TableFile:
    """A file whose header is known, so that a caller can choose the columns to keep as text."""

    _file: TextFile | formats.ParquetFile | formats.WholeFile
    _reading: Reading

    @classmethod
    def open(
        cls,
        path: Path,
        reading: Reading,
        is_data: Callable[[Row], bool] | None = None,
        *,
        letter: str = "x",
        in_pieces: bool = False,
    ) -> TableFile:
        """For `is_data`, see `find_layout`. `letter` starts the names of a matrix's columns."""
        rest = source.read_pieces(path)
        start = next(rest, b"")
        pieces, name = chain([start], rest), str(path)
        encoding = next(iter(reading.encoding), None)
        if start.startswith(_PARQUET):
            is_plain = path.is_file() and path.suffix != ".gz"
            file = path if is_plain else io.BytesIO(source.whole(pieces, path))
            return cls(formats.ParquetFile(file, name, reading.na, in_pieces), reading)
        is_npz = start.startswith(_ZIP) and b".npy" in start[30:80]
        if is_npz or start.startswith(_MATRIX_MARKET):
            table = formats.matrix_table(source.whole(pieces, path), path, reading.na, letter)
            return cls(formats.WholeFile(table), reading)
        if start.startswith((_ZIP, _OLD_EXCEL)):
            text, sheet = sheet_text(source.whole(pieces, path), path, reading.sheet)
            name += f", sheet '{sheet}'" if sheet else ""
            in_sheet = replace(reading, separator=("\t",))
            return cls(TextFile(name, iter([text]), in_sheet, is_data), reading)
        is_arff = formats.is_arff(start)
        if in_pieces and not is_arff:
            texts = source.in_whole_rows(source.decoded(pieces, path, encoding))
        else:
            texts = iter(["".join(source.decoded([source.whole(pieces, path)], path, encoding))])
        if is_arff:
            table = formats.arff_table(next(texts), name, reading.na)
            return cls(formats.WholeFile(table), reading)
        return cls(
            TextFile(name, map(source.with_doubled_quotes, texts), reading, is_data), reading
        )

    @property
    def header(self) -> list[str]:
        return self._file.header

    def load(self, text: Iterable[str] = (), leading: int = 1) -> Table:
        """The table. The `leading` columns and those in `text` stay as typed: 007 is not 7."""
        return next(self.pieces(text, leading))

    def pieces(self, text: Iterable[str] = (), leading: int = 1) -> Iterator[Table]:
        """One table or, if the file was opened `in_pieces`, one for every few megabytes."""
        reading = self._reading
        named: Sequence[str] = (*text, *reading.categorical, *reading.id, *reading.group, "id")
        return self._file.tables(named, leading)
