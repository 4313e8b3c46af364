"""What the commands on a user's own tables share: their options, outputs and progress bar."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import click
lazy from tqdm import tqdm

from binrrr_cli.cli.reading import INPUT, Command, finite, reading_options
from binrrr_cli.core import progress
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.files import naming, replacing
from binrrr_cli.tables.reading import Reading
lazy from binrrr_cli.data.assemble import read_dataset
lazy from binrrr_cli.data.dataset import Dataset
lazy from binrrr_cli.tables.yamlfile import parse_assignments

__all__ = ["INPUT", "Command", "finite", "reading_options"]

OUTPUT = click.Path(dir_okay=False, path_type=Path)
# Text under one of these names would not open in the program that the name calls up.
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".docx", ".pdf", ".png", ".gz")


tables_argument = click.argument("tables", metavar="X Y", nargs=-1, required=True, type=INPUT)
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="The random seed."
)
jobs_option = click.option(
    "--jobs", metavar="N", type=click.IntRange(min=-1), help="The cores to use.  [default: all]"
)
figures_option = click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="A folder for each figure as PDF and PNG.",
)
set_option = click.option(
    "--set", "assignments", metavar="KEY=VALUE", multiple=True, help="A setting of the method."
)


def settings_from(assignments: tuple[str, ...]) -> dict[str, Any]:
    if not assignments:
        return {}  # without loading the YAML parser
    return parse_assignments(assignments)


def read_tables(tables: tuple[Path, ...], reading: Reading, *, y_alone: bool = False) -> Dataset:
    """The data of `tables_argument`, with what was read said on standard error."""
    if len(tables) > 2:
        raise click.UsageError(f"expected X and Y, not {len(tables)} files")
    if len(tables) == 1 and not (
        (reading.responses and not reading.long) or reading.smiles or y_alone
    ):
        raise click.UsageError(
            "give two tables, X and Y, or one with --responses PATTERN or --smiles COLUMN"
        )
    data = read_dataset(tables[0] if len(tables) == 2 else None, tables[-1], reading)
    say(*data.notes)
    if not (y_alone or data.inputs.says_anything):
        raise InputError(
            f"{tables[0]} has no covariate, so every new row would get the same prediction. Give "
            "--smiles COLUMN for compounds, or fill the gaps of Y alone with `binrrr complete`"
        )
    return data.in_id_order()


def say(*notes: str) -> None:
    for note in notes:
        click.echo(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", note), err=True)


def say_saved(folder: Path, figures: list[str]) -> None:
    say(f"Saved in {folder}, as PDF and PNG: {', '.join(figures) or 'no figure'}.")


def check_output(path: Path | None, *inputs: Path | None, option: str = "--out") -> None:
    """Refuse, before any work, an output that would replace an input or cannot be written."""
    if path is None:
        return
    if path.exists() and any(each and path.samefile(each) for each in inputs):
        raise InputError(f"{option} {path} is an input of this command; choose another name")
    if path.suffix.lower() in _NOT_WRITTEN:
        raise InputError(
            f"{option} {path}: binrrr writes no {path.suffix} files; for a table use .csv"
        )
    if not path.parent.is_dir():
        raise InputError(f"{option} {path}: there is no folder {path.parent}; create it first")


@contextmanager
def output(path: Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that appears only once it is whole."""
    if path is None:
        with naming("standard output"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
    else:
        with replacing(path) as file:
            yield file


@contextmanager
def showing_progress() -> Iterator[None]:
    """A bar on a terminal, for any stage of a fit that lasts more than a moment."""
    if not sys.stderr.isatty():
        yield
        return
    with tqdm(leave=False, delay=1, bar_format="{l_bar}{bar}| {n}/{total} [{elapsed}]") as bar:

        def show(stage: str, done: int, total: int) -> None:
            bar.total, bar.miniters = total, 0
            bar.set_description_str(stage, refresh=False)
            bar.update(done - bar.n)

        with progress.listening(show):
            yield
