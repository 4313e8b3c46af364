"""The user's choices on how to read a table."""

import codecs
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

MISSING_MARKS = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null"}
)
_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "bar": "|"}


def _separator(value: str) -> str:
    separator = _SEPARATORS.get(value.lower(), value)
    if len(separator) != 1 or not separator.isascii() or separator in '"\n\r':
        raise ValueError("give one character, or tab, comma, semicolon, space or bar")
    return separator


def _header(value: str) -> int:
    if value.lower() != "none" and not (value.isdecimal() and int(value)):
        raise ValueError("give the header's row, counted from 1, or none")
    return int(value) if value.isdecimal() else 0


def _encoding(value: str) -> str:
    try:
        b"a ".decode(value, "ignore")
    except LookupError, ValueError:
        raise ValueError(f"'{value}' is no encoding; try utf-8, cp1251 or gbk") from None
    return codecs.lookup(value).name


# From what a user types, in an option or in a config, to one value of the field.
SPELLINGS: dict[str, Callable[[str], Any]] = {
    "separator": _separator,
    "header": _header,
    "encoding": _encoding,
}


@dataclass(frozen=True)
class Reading:
    """One field for each reading option of the commands. Columns are named by patterns."""

    responses: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    group: tuple[str, ...] = ()
    coordinates: tuple[str, ...] = ()
    degrees: bool = False
    smiles: str | None = None
    traits: Path | None = None
    tree: Path | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    long: bool = False
    transpose: bool = False
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    threshold: float | None = None
    na: tuple[str, ...] = ()
    blank: Literal["missing", "absent"] | None = None
    dayfirst: bool | None = None
    decimal: Literal[".", ","] | None = None
    # Of each of these, the first value is for X and the last for Y.
    sheet: tuple[str, ...] = ()
    separator: tuple[str, ...] = ()
    header: tuple[int, ...] = ()  # its row, or 0 for none
    encoding: tuple[str, ...] = ()

    def for_responses(self) -> Reading:
        last = slice(-1, None)
        return replace(
            self,
            sheet=self.sheet[last],
            separator=self.separator[last],
            header=self.header[last],
            encoding=self.encoding[last],
        )

    @property
    def states_coding(self) -> bool:
        return bool(self.positive or self.negative) or self.threshold is not None

    @property
    def set_aside(self) -> tuple[str, ...]:
        """The columns that are neither covariates nor responses, ids apart."""
        return (*self.drop, *self.group, *self.coordinates, *filter(None, [self.smiles]))
