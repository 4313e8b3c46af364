"""`binrrr evaluate`: how well each method predicts what it was not shown."""

from pathlib import Path

import click

from binrrr_cli.cli import options
from binrrr_cli.render import FORMATS, format_for
from binrrr_cli.tables.reading import Reading
lazy from binrrr_cli.analysis.evaluate import choose_methods, cross_validate, holdout_for
lazy from binrrr_cli.analysis.foldfile import read_folds
lazy from binrrr_cli.analysis.folds import Folds
lazy from binrrr_cli.methods import registry
lazy from binrrr_cli.methods.plugins import Plugin
lazy from binrrr_cli.render.page import Notice
lazy from binrrr_cli.reports.evaluation.document import Report


def _count_or_file(context: click.Context, parameter: click.Parameter, value: str) -> int | Path:
    kind = click.IntRange(min=2) if value.lstrip("-").isdecimal() else options.INPUT
    folds: int | Path = kind(value, parameter, context)
    return folds


@click.command()
@options.tables_argument
@click.option(
    "--method",
    "names",
    metavar="NAME",
    multiple=True,
    help="A method to compare with ridge and prevalence, such as linear, MALA-H or extratrees.  "
    "[default: auto]",
)
@options.set_option
@click.option(
    "--folds",
    metavar="N|FILE",
    default="5",
    show_default=True,
    callback=_count_or_file,
    help="The number of folds, or a table of id and fold, in which `train` is never held out.",
)
@click.option(
    "--holdout",
    type=click.Choice(["rows", "cells", "space", "responses"], case_sensitive=False),
    help="Predict new rows, cells of rows seen in part, blocks of space, or responses never "
    "observed.  [default: rows; cells for Y alone]",
)
@click.option("--by-response", is_flag=True, help="Also score each response.")
@click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="HTML adds the figures.  [default: by the suffix of --out, or text]",
)
@click.option("--out", type=options.OUTPUT, help="The file to write.  [default: print it]")
@click.option("--predictions", type=options.OUTPUT, help="A CSV of every held-out probability.")
@options.figures_option
@click.option(
    "--plugin",
    "plugin_paths",
    multiple=True,
    type=options.INPUT,
    help="A Python file that registers methods.",
)
@options.jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Run the folds on this Dask scheduler.")
@options.seed_option
@options.reading_options()
def evaluate(
    tables: tuple[Path, ...],
    names: tuple[str, ...],
    assignments: tuple[str, ...],
    folds: int | Path,
    holdout: str | None,
    by_response: bool,
    format: str | None,
    out: Path | None,
    predictions: Path | None,
    figures: Path | None,
    plugin_paths: tuple[Path, ...],
    jobs: int | None,
    scheduler: str | None,
    seed: int,
    reading: Reading,
) -> None:
    """Compare methods by cross-validation. Given Y alone, score `binrrr complete`.

    \b
    Examples:
      binrrr evaluate sites.csv species.csv
      binrrr evaluate sites.csv species.csv --group transect --by-response --out check.html
      binrrr evaluate sites.csv species.csv --coordinates x,y --holdout space --figures figs
      binrrr evaluate votes.csv --method auto --method nuclear
    """
    own_folds = folds if isinstance(folds, Path) else None
    inputs = *tables, *plugin_paths, own_folds, reading.traits, reading.tree
    options.check_output(out, *inputs)
    options.check_output(predictions, *inputs, option="--predictions")
    if out and predictions and out.resolve() == predictions.resolve():
        raise click.UsageError("--out and --predictions name the same file; choose another name")
    settings, plugins = options.settings_from(assignments), list(map(Plugin.read, plugin_paths))
    data = options.read_tables(tables, reading, y_alone=True)
    kind = holdout_for(holdout, data)
    chosen = choose_methods(names, settings, data, kind)
    plan = Folds.make(
        data, kind, folds if isinstance(folds, int) else read_folds(folds, data), seed
    )
    asked = list(chosen)[: len(set(names)) or 1]  # the baselines come last
    unused = (note for name in asked for note in data.unused_by(registry.find(name)))
    options.say(*dict.fromkeys(unused), *plan.notes)
    if figures:
        figures.mkdir(parents=True, exist_ok=True)
    evaluation = cross_validate(
        data, chosen, plan, seed=seed, jobs=jobs, scheduler=scheduler, plugins=plugins
    )
    report, format = Report(evaluation), format or format_for(out)
    with options.output(out) as file:
        file.write(report.render(format, by_response).encode())
    if predictions:
        with options.output(predictions) as file:
            report.write_predictions(file)
    if figures:
        saved = [picture.save(figures).stem for picture in report.pictures.values()]
        options.say_saved(figures, saved)
    if out or format == "csv":
        options.say(
            *(each.text if isinstance(each, Notice) else each for each in report.verdicts())
        )
