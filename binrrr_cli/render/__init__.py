"""Results as tables, figures and pages."""

from pathlib import Path

FORMATS = ("text", "markdown", "latex", "csv", "html")
_SUFFIXES = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".html": "html", ".htm": "html"}


def format_for(out: Path | None) -> str:
    """The format that an output file's name suggests."""
    return _SUFFIXES.get(out.suffix.lower(), "text") if out else "text"
