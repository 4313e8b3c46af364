"""`replicates.csv`: appended to by one process at a time, and readable whenever it was cut off.

A row is one line. A line counts once its newline is written, so a torn last line is no row.
"""

import csv
import io
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.files import naming
from binrrr_cli.core.formulas import as_text
from binrrr_cli.studies.folder.manifest import MANIFEST, Manifest, read_manifest
from binrrr_cli.studies.study import Metric

ROWS = "replicates.csv"
_CHUNK_ROWS = 50_000
_SYNC_SECONDS = 5


def columns(keys: Iterable[str], metrics: Iterable[str]) -> list[str]:
    """Every kind of study has the columns of the paper's, empty where they do not apply."""
    naming = ["n", "p", "q", "rank", "truth", "setting", "missing", *keys]
    scores = ["error_paper", "error_new_rows", "acceptance", "seconds"]
    names = [*naming, "protocol", "replicate", "method", *scores, "status", "note", "cell"]
    names += ["revision", *metrics]
    return list(dict.fromkeys(names))


def csv_lines(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    guarded = ([as_text(v) if isinstance(v, str) else v for v in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(guarded)
    return text.getvalue().encode()


class Writer:
    def __init__(self, file: BinaryIO, manifest: Manifest) -> None:
        self.manifest = manifest
        self._file = file
        self._synced = time.monotonic()

    def append(self, rows: Iterable[Mapping[str, Any]]) -> None:
        text = csv_lines(map(row.get, self.manifest.columns) for row in rows)
        with naming(Path(self._file.name)):
            while text:
                text = text[self._file.write(text) :]
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            self.sync()

    def sync(self) -> None:
        with naming(Path(self._file.name)):
            os.fsync(self._file.fileno())
        self._synced = time.monotonic()


def held_run(folder: Path) -> Manifest | None:
    """What the folder holds, if anything; or a refusal of a folder that is not ours."""
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise InputError(f"--out {folder}: a file is in the way of this folder")
    if (folder / MANIFEST).exists():
        return read_manifest(folder)
    if (folder / ROWS).exists():
        raise InputError(f"{folder} has a {ROWS} but no {MANIFEST}; choose another --out")
    return None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path := folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"another run is writing to {folder}; wait for it, or choose another --out"
        ) from None
    except (OSError, NotImplementedError) as error:  # some network file systems have no locks
        cause = getattr(error, "strerror", None) or "this file system has no locks"
        raise OSError(f"{path} cannot be locked: {cause}; choose another --out") from None
    with lock:
        yield


@contextmanager
def appending(folder: Path, manifest: Manifest) -> Iterator[Writer]:
    """Only while the folder is `locked`."""
    manifest.write(folder)
    for leftover in folder.glob(f".{MANIFEST}.*.part"):
        leftover.unlink()
    path = folder / ROWS
    lines, size = whole_lines(path)
    # Unbuffered, so that nothing is left over to fail again as it closes.
    with path.open("ab", buffering=0) as file:
        file.truncate(size)
        writer = Writer(file, manifest)
        if not lines:
            writer.append([{column: column for column in manifest.columns}])
        yield writer
        writer.sync()


def header(folder: Path) -> list[str]:
    return list(pd.read_csv(folder / ROWS, nrows=0, encoding_errors="replace").columns)


def read_rows(
    folder: Path, manifest: Manifest, metrics: Mapping[str, Metric] | None = None
) -> Iterator[pd.DataFrame]:
    """The whole rows in chunks: `cell`, `method`, `revision`, `replicate`, `status`, `note` and
    the metrics, which are empty where an older release did not measure them."""
    path, metrics = folder / ROWS, metrics or {}
    count = whole_lines(path)[0] - 1
    if count < 1:
        return
    texts = ["method", "revision", "note"]  # as categories, pandas would read `007` as a number
    types = dict.fromkeys(("cell", "status"), "category") | dict.fromkeys(texts, "object")
    types |= {"replicate": "int32", **dict.fromkeys(metrics, "float64")}
    labels = {as_text(label): label for label in manifest.methods}
    try:
        # The rows gain columns before the manifest does.
        if header(folder)[: len(manifest.columns)] != manifest.columns:
            raise ValueError("its header has changed")
        with pd.read_csv(
            path,
            usecols=types.__contains__,
            dtype=types,
            nrows=count,
            chunksize=_CHUNK_ROWS,
            keep_default_na=False,
            na_values=dict.fromkeys(metrics, ("", "nan")),
            skip_blank_lines=False,
            encoding_errors="replace",
        ) as chunks:
            for chunk in chunks:
                rows = chunk.astype({name: "category" for name in texts if name in chunk})
                known = (
                    rows.cell.isin(manifest.cells) & rows.method.isin(labels) & (rows.replicate > 0)
                )
                _require(known & (rows.get("revision", "1") != ""), "is not a row of this study")
                rows["method"] = rows.method.cat.rename_categories(labels)
                if "revision" not in rows:
                    revisions = {name: each["revision"] for name, each in manifest.methods.items()}
                    rows["revision"] = rows.method.map(revisions).astype("category")
                for name, metric in metrics.items():
                    values = rows[name] = rows.get(name, np.nan)
                    valid = rows[name].between(0, 1 if metric.percent else np.finfo(float).max)
                    limits = "outside 0 to 1" if metric.percent else "that is negative or infinite"
                    _require(valid | pd.isna(values), f"has a value of {name} {limits}")
                yield rows
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{path} is damaged: {str(error).strip()}.\n"
            "Delete the lines at fault; `binrrr simulate` then computes their rows again."
        ) from None


def _require(valid: pd.Series[bool], fault: str) -> None:
    if not valid.all():
        raise ValueError(f"line {valid.index[~valid][0] + 2} {fault}")


def whole_lines(path: Path) -> tuple[int, int]:
    """How many there are, and their size in bytes."""
    lines = size = 0
    with suppress(FileNotFoundError), path.open("rb") as file:
        while block := file.read(1 << 20):
            if b"\n" in block:
                lines += block.count(b"\n")
                size = file.tell() - len(block) + block.rindex(b"\n") + 1
    return lines, size
