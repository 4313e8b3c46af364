"""The options on how to read tables, which reach a command as one argument, `reading`."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from binrrr_cli.tables.reading import SPELLINGS, Reading

Command = Callable[..., Any]

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
# These say what a fit makes of its tables, which a stored model knows.
OF_TRAINING = ("responses", "group", "coordinates", "degrees", "smiles", "drop", "categorical")


def finite(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    """A callback for float options, since click takes `nan` for a number in any range."""
    if value is not None and not math.isfinite(value):
        raise click.BadParameter(f"{value} is not a finite number")
    return value


def _many(metavar: str, help: str) -> dict[str, Any]:
    return {"metavar": metavar, "multiple": True, "help": help}


def _for_each_table(metavar: str, help: str) -> dict[str, Any]:
    def callback(context: click.Context, parameter: click.Parameter, values: Any) -> Any:
        if len(values) > 2:
            raise click.BadParameter("give it once for all tables, or twice: for X and then for Y")
        try:
            return tuple(map(SPELLINGS.get(str(parameter.name), str), values))
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return _many(metavar, f"{help} Twice: X's, then Y's.") | {"callback": callback}


_OPTIONS: dict[str, dict[str, Any]] = {
    "responses": _many(
        "PATTERN",
        "The response columns, by name, glob or FIRST:LAST; the rest of one table are covariates.",
    ),
    "id": _many("COLUMN", "What names the rows, as in site or plot,year. Twice: X's and Y's."),
    "group": _many(
        "COLUMN", "A random effect, such as a site. Folds keep the first one's groups whole."
    ),
    "coordinates": _many("X,Y", "The two columns of the rows' places, for a spatial effect."),
    "degrees": {"is_flag": True, "help": "The coordinates are longitude and latitude."},
    "smiles": {"metavar": "COLUMN", "help": "Compounds, whose fingerprints become covariates."},
    "traits": {"metavar": "FILE", "type": INPUT, "help": "A table with a row for each response."},
    "tree": {"metavar": "FILE", "type": INPUT, "help": "A Newick tree whose tips are responses."},
    "drop": _many("COLUMN", "A column to leave out."),
    "categorical": _many(
        "COLUMN", "A covariate whose values are categories, even if they are numbers."
    ),
    "long": {"is_flag": True, "help": "Y lists its cells: row id, column id and perhaps a value."},
    "transpose": {"is_flag": True, "help": "Y has a row for each response."},
    "positive": _many("VALUE", "A response that means yes; any other then means no."),
    "negative": _many("VALUE", "A response that means no; any other then means yes."),
    "threshold": {
        "metavar": "T",
        "type": float,
        "callback": finite,
        "help": "Responses above T mean yes.",
    },
    "na": _many("VALUE", "A mark for a missing value."),
    "blank": {
        "type": click.Choice(["missing", "absent"], case_sensitive=False),
        "help": "What an empty response means.  [default: missing]",
    },
    "dayfirst": {"default": None, "help": "The order in dates such as 01/02/2024."},
    "decimal": {
        "type": click.Choice(["point", "comma"], case_sensitive=False),
        "callback": lambda context, parameter, value: {"point": ".", "comma": ","}.get(value),
        "help": "The decimal mark, where a file does not show it.",
    },
    "sheet": _for_each_table("NAME", "The sheet of a workbook."),
    "separator": _for_each_table("CHARACTER", "What parts the cells, or tab."),
    "header": _for_each_table("ROW|none", "The row of the column names."),
    "encoding": _for_each_table("NAME", "That of the text, such as cp1251."),
}


def reading_options(*, without: Iterable[str] = ()) -> Callable[[Command], Command]:
    names = [field.name for field in dataclasses.fields(Reading) if field.name not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_reading(**options: Any) -> Any:
            reading = Reading(**{name: options.pop(name) for name in names})
            return command(reading=reading, **options)

        for name in reversed(names):
            flag = "--dayfirst/--monthfirst" if name == "dayfirst" else f"--{name}"
            click.option(flag, **_OPTIONS[name])(with_reading)
        return with_reading

    return decorate
