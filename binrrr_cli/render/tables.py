"""One table, in each output format. Whatever a cell holds stays text in all of them."""

import csv
import html
import io
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from tabulate import tabulate

from binrrr_cli.core.formulas import as_text
from binrrr_cli.render import latex, latex_text


@dataclass(frozen=True)
class Marked:
    """A cell that stands out: bold or `*` if strong, italic or `~` if weak."""

    text: str
    mark: Literal["strong", "weak"]


@dataclass(frozen=True)
class Band:
    """A row that names the rows below it. CSV leaves it out."""

    text: str


type Value = str | int | float | Marked | None


@dataclass(frozen=True)
class Table:
    """Floats are printed by `float_format`, but in full in CSV. None and NaN are left empty."""

    headers: Sequence[str]
    rows: Sequence[Sequence[Value] | Band]
    caption: str = ""
    notes: Sequence[str] = ()
    float_format: str = ".4f"
    text_columns: int = 1  # so many columns are set left, and the others right
    label: str = ""  # for LaTeX; by default from the caption

    @property
    def alignments(self) -> list[str]:
        return ["left" if i < self.text_columns else "right" for i in range(len(self.headers))]


_ESCAPES: dict[str, Callable[[str], str]] = {
    "text": str,
    # An underscore inside a word starts no emphasis, and reads better bare.
    "markdown": lambda text: re.sub(
        r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text
    ),
    "latex": latex_text.escaped,
    "html": html.escape,
}
_MARKS = {
    "text": {"strong": "*%s", "weak": "~%s"},
    "markdown": {"strong": "**%s**", "weak": "*%s*"},
    "latex": {"strong": r"\textbf{%s}", "weak": r"\textit{%s}"},
    "html": {"strong": "<strong>%s</strong>", "weak": "<em>%s</em>"},
}


def escaped(text: str, format: str) -> str:
    """`text` on one line, with nothing in it that the format or a terminal would act on."""
    return _ESCAPES[format](re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text))


def paragraph(text: str, format: str) -> str:
    text = escaped(text, format).strip()
    if format == "markdown":  # its first characters must not start a list or a rule
        return re.sub(r"^\d+(?=[.)]( |$))|^(?=[-+=])", r"\g<0>\\", text)
    return f"<p>{text}</p>" if format == "html" else text


def render_table(table: Table, format: str) -> str:
    """The table with a final newline. For HTML it is an element, not a page."""
    if format == "csv":
        return _csv(table)
    lines = {"text": _text, "markdown": _markdown, "latex": _latex, "html": _html}[format](table)
    return "\n".join(lines) + "\n"


def _is_empty(value: Value) -> bool:
    return value is None or value != value


def _cells(row: Sequence[Value], table: Table, format: str) -> list[str]:
    def cell(value: Value) -> str:
        if isinstance(value, Marked):
            return _MARKS[format][value.mark] % escaped(value.text, format)
        if _is_empty(value):
            return ""
        if isinstance(value, str | int):
            return escaped(str(value), format)
        return str(value) if hasattr(value, "__index__") else f"{value:{table.float_format}}"

    return [cell(value) for value in row]


def _csv(table: Table) -> str:
    def cell(value: Value) -> Value:
        if isinstance(value, Marked):
            value = value.text
        if isinstance(value, str):
            return as_text(re.sub(r"\r\n?", "\n", value))  # the writer would not quote a bare \r
        return None if _is_empty(value) else value

    text = io.StringIO()
    rows = [table.headers, *(row for row in table.rows if not isinstance(row, Band))]
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return text.getvalue()


def _aligned(table: Table, rows: list[list[str]], format: str, style: str) -> list[str]:
    headers = _cells(table.headers, table, format)
    colalign = table.alignments if rows else None
    return tabulate(rows, headers, style, colalign=colalign, disable_numparse=True).split("\n")


def _text(table: Table) -> Iterator[str]:
    if table.caption:
        yield from (textwrap.fill(escaped(table.caption, "text"), 100, break_on_hyphens=False), "")
    rows = [_cells(row, table, "text") for row in table.rows if not isinstance(row, Band)]
    lines = iter(_aligned(table, rows, "text", "simple"))
    yield from (next(lines), next(lines))
    for row in table.rows:
        yield f"[{escaped(row.text, 'text')}]" if isinstance(row, Band) else next(lines, "")
    if table.notes:
        yield from ("", *(escaped(note, "text") for note in table.notes))


def _markdown(table: Table) -> Iterator[str]:
    if table.caption:
        yield from (f"**{escaped(table.caption, 'markdown').strip()}**", "")
    blanks = [""] * (len(table.headers) - 1)
    rows = [
        _cells(
            [Marked(row.text, "weak"), *blanks] if isinstance(row, Band) else row, table, "markdown"
        )
        for row in table.rows
    ]
    yield from _aligned(table, rows, "markdown", "pipe")
    for note in table.notes:
        yield from ("", paragraph(note, "markdown"))


def _latex(table: Table) -> Iterator[str]:
    def entries(row: Sequence[Value]) -> list[latex.Entry]:
        return list(
            map(latex.Entry, _cells(row, table, "text"), _cells(row, table, "latex"), strict=True)
        )

    caption = escaped(table.caption or ", ".join(table.headers[:3]), "text")
    return latex.Floats(
        entries(table.headers),
        [
            escaped(row.text, "text") if isinstance(row, Band) else entries(row)
            for row in table.rows
        ],
        table.text_columns,
        caption,
        latex.slug(table.label or caption),
        [escaped(note, "text") for note in table.notes],
    ).lines()


def _html(table: Table) -> Iterator[str]:
    def line(row: Sequence[Value] | Band, tag: str = "td") -> str:
        if isinstance(row, Band):
            name = escaped(row.text, "html")
            return f'<tr class="band"><th colspan="{len(table.headers)}">{name}</th></tr>'
        cells = zip(_cells(row, table, "html"), table.alignments, strict=True)
        return f"<tr>{''.join(f'<{tag} class={side}>{text}</{tag}>' for text, side in cells)}</tr>"

    yield '<figure class="table">'
    if table.caption:
        yield f"<figcaption>{escaped(table.caption, 'html')}</figcaption>"
    yield f'<div class="scroll"><table><thead>{line(table.headers, "th")}</thead><tbody>'
    yield from map(line, table.rows)
    yield "</tbody></table></div>"
    yield from (f'<p class="note">{escaped(note, "html")}</p>' for note in table.notes)
    yield "</figure>"
