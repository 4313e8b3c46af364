"""A table as LaTeX floats that each fit a page of the standard classes, with booktabs alone."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from binrrr_cli.render.latex_text import escaped, width

# Floats drift from their headings, and too many stop LaTeX. Between these two, each stays in its
# place; pasted elsewhere, it is an ordinary float.
OPENING = r"""\begingroup % keeps each table in its place
\renewenvironment{table}[1][]{\par\addvspace{\intextsep}\noindent\minipage{\linewidth}%
\expandafter\def\csname @captype\endcsname{table}}{\endminipage\par\addvspace{\intextsep}}
"""
CLOSING = "\\endgroup\n"

# The narrowest and the shortest page among 10, 11 and 12 pt: a line in ems, and a page in lines.
_SIZES = {"small": 35.5, "footnotesize": 38.5, "scriptsize": 42.0}
_CAPTION_EMS, _NOTE_EMS, _PAGE_LINES = 28.0, 36.0, 34
_GAP = 0.7  # between two columns
_WIDEST_NUMBER_HEADER = 9.0
_WIDEST_TEXT = 16.0  # of a column that is wrapped
_MOST_NOTE_LINES = 6  # more would crowd out the rows, so they follow as paragraphs
_BOLD = 1.13


class Entry(NamedTuple):
    text: str
    code: str  # the same as LaTeX

    @property
    def width(self) -> float:
        return width(self.text) * (_BOLD if self.code.startswith(r"\textbf") else 1)


Row = Sequence[Entry] | str  # a str names a band


class _Column(NamedTuple):
    place: int
    width: float
    wraps: bool
    left: bool


def slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.lower())) or "table"


@dataclass(frozen=True)
class Floats:
    headers: Sequence[Entry]
    rows: Sequence[Row]
    text_columns: int
    caption: str
    label: str
    notes: Sequence[str]

    def lines(self) -> Iterator[str]:
        size, groups = self._column_groups()
        note_lines = sum(math.ceil(width(note) / _NOTE_EMS) + 0.3 for note in self.notes)
        room: float = _PAGE_LINES - math.ceil(width(self.caption) / _CAPTION_EMS)
        inside = note_lines <= max(_MOST_NOTE_LINES, room - len(self.rows) - 2)
        room -= note_lines * inside
        parts = [(group, rows) for group in groups for rows in self._pages(group, room)]
        for number, (columns, rows) in enumerate(parts, start=1):
            caption = self.caption + f" (part {number} of {len(parts)})" * (len(parts) > 1)
            yield r"\begin{table}[!htbp] % needs \usepackage{booktabs}"
            label = self.label + f":{number}" * (number > 1)
            yield rf"\caption{{{escaped(caption)}}}\label{{tab:{label}}}"
            yield rf"\smallskip\centering\{size}\setlength{{\tabcolsep}}{{{_GAP / 2}em}}"
            yield from self._tabular(columns, rows, _SIZES[size])
            for note in self.notes if inside and number == len(parts) else ():
                yield rf"\par\smallskip{{\footnotesize\raggedright {escaped(note)}\par}}"
            yield r"\end{table}"
        for note in () if inside else self.notes:
            yield rf"\par{{\footnotesize\raggedright {escaped(note)}\par}}"

    def _columns(self, wrap: bool) -> list[_Column]:
        columns = []
        for place, header in enumerate(self.headers):
            body = max((r[place].width for r in self.rows if not isinstance(r, str)), default=0)
            natural = max(body, header.width)
            word = max(map(width, _pieces(header.text)), default=0)
            least = min(max(body, word, min(header.width / 2, _WIDEST_NUMBER_HEADER)), _WIDEST_TEXT)
            wraps = wrap and least < natural
            columns.append(
                _Column(place, least if wraps else natural, wraps, place < self.text_columns)
            )
        return columns

    def _column_groups(self) -> tuple[str, list[list[_Column]]]:
        """The largest type that fits; or else groups of columns, each led by the rows' names."""
        for wrap, size in (False, "small"), *((True, size) for size in _SIZES):
            if _span(columns := self._columns(wrap)) <= _SIZES[size]:
                return size, [columns]
        count = max(self.text_columns, 1)
        while _span(columns[:count]) + _WIDEST_TEXT + _GAP > _SIZES[size] and count > 1:
            count -= 1
        groups = [columns[:count]]
        for column in columns[count:]:
            if _span([*groups[-1], column]) > _SIZES[size]:
                groups.append(columns[:count])
            groups[-1].append(column)
        return size, groups

    def _pages(self, columns: list[_Column], room: float) -> Iterator[list[Row]]:
        def height(row: Row) -> float:
            if isinstance(row, str):
                return math.ceil(width(row) / _NOTE_EMS)
            wrapped = (
                math.ceil(1.2 * row[c.place].width / c.width)
                for c in columns
                if c.wraps and row[c.place].width > c.width
            )
            return max(wrapped, default=1)

        page: list[Row] = []
        band: list[Row] = []
        used = height(self.headers)
        for place, row in enumerate(self.rows):
            is_band, needed = isinstance(row, str), height(row)
            if is_band:  # it is kept whole if a page can hold it, and else with its first row
                own = takewhile(lambda each: not isinstance(each, str), self.rows[place + 1 :])
                whole = needed + sum(map(height, own))
                needed = whole if height(self.headers) + whole <= room else needed + 1
            if used + needed > room and len(page) > 1:
                yield page
                page = [] if is_band else list(band)
                used = sum(map(height, [self.headers, *page]))
            page.append(row)
            used += height(row)
            band = [row] if is_band else band
        yield page

    def _tabular(self, columns: list[_Column], rows: list[Row], ems: float) -> Iterator[str]:
        def cell(entry: Entry, column: _Column, base: str) -> str:
            if entry.width <= column.width:
                return entry.code
            return _box(entry.code, column.width, column.left, base)

        def line(row: Row, base: str = "t") -> str:
            if not isinstance(row, str):
                return " & ".join(cell(row[c.place], c, base) for c in columns) + r" \\"
            name = rf"\textit{{{escaped(row)}}}"
            name = name if width(row) < ems - 2 else _box(name, ems - 2, True, "t")
            return rf"\multicolumn{{{len(columns)}}}{{l}}{{{name}}} \\"

        yield rf"\begin{{tabular}}{{{''.join('l' if c.left else 'r' for c in columns)}}}"
        yield from (r"\toprule", line(self.headers, "b"), r"\midrule")
        yield from (*map(line, rows), r"\bottomrule", r"\end{tabular}")


def _span(columns: list[_Column]) -> float:
    return sum(column.width + _GAP for column in columns)


def _pieces(text: str) -> list[str]:
    return re.split(r" |(?<=_)", text)


def _box(code: str, ems: float, left: bool, base: str) -> str:
    """Wrapped at spaces and after underscores, and anywhere in a long run of letters."""
    code = re.sub(r"\\_|(?<![\\a-zA-Z])(?:[a-zA-Z0-9]{24,})", _breakable, code)
    ragged = "raggedright" if left else "raggedleft"
    return rf"\parbox[{base}]{{{ems:.1f}em}}{{\{ragged}\strut {code}\strut}}"


def _breakable(match: re.Match[str]) -> str:
    return r"\allowbreak{}".join([match[0], ""] if match[0] == r"\_" else match[0])
