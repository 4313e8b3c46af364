"""From a file's bytes to text."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
lazy import chardet

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.limits import require_memory

PIECE_BYTES = 2**22
# Each piece costs time for each column, so long lines come in longer pieces. In characters.
_WIDE_LINE, _WIDE_PIECE = 2**14, 2**26
MEMORY_PER_BYTE = 6  # of text, while it is parsed
_GZIP = b"\x1f\x8b"
_MOST_UNPACKED = 2**31
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
# A line whose every quote opens a cell, closes one, or is doubled inside one.
_WELL_QUOTED = re.compile(r'(?:(?<![^\t;,| ])"(?:[^"]|"")*+"(?![^\t;,| ])|[^"])*+')


def read_pieces(path: Path) -> Iterator[bytes]:
    """The file's bytes, unpacked if they are gzipped. A pipe serves too."""
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
            while piece := stream.read(PIECE_BYTES):
                yield piece
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}); fetch it again") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def whole(pieces: Iterable[bytes], path: Path) -> bytes:
    data, size = io.BytesIO(), path.stat().st_size if path.is_file() else 0
    require_memory(MEMORY_PER_BYTE * size, f"reading {path}")
    for piece in pieces:
        if data.write(piece) and data.tell() > size:
            require_memory(MEMORY_PER_BYTE * data.tell(), f"reading the start of {path}")
            if data.tell() > _MOST_UNPACKED:
                raise InputError(f"{path} unpacks to more than the limit of 2 GB; unpack it")
    return data.getvalue()


def read_text(path: Path, encoding: str | None = None) -> str:
    return "".join(decoded([whole(read_pieces(path), path)], path, encoding))


def decoded(pieces: Iterable[bytes], path: Path, encoding: str | None) -> Iterator[str]:
    """Text with plain line ends. Unless it is named, the first piece that is more than ASCII
    shows the encoding."""
    decoder, lines = None, io.IncrementalNewlineDecoder(None, translate=True)
    try:
        for piece in pieces:
            if decoder is None and (encoding or not piece.isascii()):
                decoder = codecs.getincrementaldecoder(encoding or _encoding(piece))()
            text = piece.decode() if decoder is None else decoder.decode(piece)
            if "\0" in text:
                raise UnicodeError
            yield lines.decode(text.removeprefix("\ufeff"))
        if decoder:
            decoder.decode(b"", final=True)
    except UnicodeError:
        raise InputError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}, or holds a NUL "
            "character; give its own encoding to --encoding, or save it as CSV in UTF-8"
        ) from None


def in_whole_rows(texts: Iterable[str]) -> Iterator[str]:
    """The same text, cut only at line ends outside quotes. The last piece is never empty."""
    pending = ""
    for text in texts:
        is_wide = _WIDE_LINE * pending.count("\n") < len(pending) < _WIDE_PIECE
        if end := 0 if is_wide else _last_row_end(pending):
            yield pending[:end]
        pending = pending[end:] + text
    yield pending


def with_doubled_quotes(text: str) -> str:
    """R's write.table escapes a quote as \\", where CSV doubles it."""

    def mended(line: str) -> str:
        doubled = line.replace('\\"', '""')
        is_escaped = doubled != line and not _WELL_QUOTED.fullmatch(line)
        return doubled if is_escaped and _WELL_QUOTED.fullmatch(doubled) else line

    return "\n".join(map(mended, text.split("\n"))) if "\\" in text and '\\"' in text else text


def _encoding(data: bytes) -> str:
    guess = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
    return guess["encoding"] or "utf-8"


def _last_row_end(text: str) -> int:
    if '"' not in text:
        return text.rfind("\n") + 1
    characters = np.frombuffer(text.replace('\\""', '  "').encode("ascii", "replace"), np.uint8)
    quoted = np.logical_xor.accumulate(characters == ord('"'))
    ends = np.flatnonzero((characters == ord("\n")) & ~quoted)
    return int(ends[-1]) + 1 if len(ends) else text.rfind("\n") + 1
