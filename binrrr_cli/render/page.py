"""A document of headings, paragraphs, tables and figures, in each output format."""

import base64
import html
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

from binrrr_cli import __version__
from binrrr_cli.render import latex
from binrrr_cli.render.tables import Table, escaped, paragraph, render_table
lazy from binrrr_cli.render.figures import Picture


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Notice:
    """A paragraph that the reader must not miss."""

    text: str


type Block = "Heading | Notice | str | Table | Picture"  # a str is a paragraph

_LABEL_WORDS = 8
_HEADINGS = {
    "text": "== %s ==",
    "markdown": "## %s",
    "latex": r"\subsection*{%s}",
    "html": "<h2>%s</h2>",
}
_NOTICES = {
    "text": "%s",
    "markdown": "> %s",
    "latex": r"{\raggedright\textbf{%s}\par}",
    "html": '<p class="notice">%s</p>',
}
_PAGE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<h1>{title}</h1>
{body}<footer>Made by binrrr {version}</footer>
</body>
</html>
"""


def render_page(title: str, blocks: Sequence[Block], format: str = "html") -> str:
    """Only HTML, one self-contained page, has the title and the figures. CSV has only tables."""
    if format == "latex":
        parts = (_block(block, format) for block in _labelled(title, blocks))
        return "\n".join(filter(None, (latex.OPENING, *parts, latex.CLOSING)))
    body = "\n".join(filter(None, (_block(block, format) for block in blocks)))
    if format != "html":
        return body
    style = files("binrrr_cli.render").joinpath("page.css").read_text("utf-8")
    return _PAGE.format(title=html.escape(title), style=style, body=body, version=__version__)


def _labelled(heading: str, blocks: Sequence[Block]) -> Iterator[Block]:
    """Each table with a label of its own and, if it has no caption, its heading as one."""
    taken = Counter[str]()
    for block in blocks:
        if isinstance(block, Heading):
            heading = block.text
        elif isinstance(block, Table):
            caption = block.caption or heading
            label = latex.slug(block.label or " ".join(caption.split()[:_LABEL_WORDS]))
            while taken[label]:
                taken[label] += 1
                label += f"-{taken[label]}"
            taken[label] += 1
            block = replace(block, caption=caption, label=label)
        yield block


def _block(block: Block, format: str) -> str:
    if isinstance(block, Table):
        return render_table(block, format)
    if format == "csv":
        return ""
    if isinstance(block, str):
        return paragraph(block, format) + "\n"
    if isinstance(block, Heading | Notice):
        frames = _HEADINGS if isinstance(block, Heading) else _NOTICES
        return frames[format] % escaped(block.text, format) + "\n"
    return _image(block) if format == "html" else ""


def _image(picture: Picture) -> str:
    source = "data:image/svg+xml;base64," + base64.b64encode(picture.encoded("svg")).decode()
    caption = escaped(picture.caption, "html")
    return (
        f'<figure><img src="{source}" alt="{caption}"><figcaption>{caption}</figcaption></figure>\n'
    )
