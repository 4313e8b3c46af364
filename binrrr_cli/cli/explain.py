"""`binrrr explain`: what a stored model has learned."""

from pathlib import Path

import click

from binrrr_cli.cli import options
from binrrr_cli.cli.reading import OF_TRAINING
from binrrr_cli.render import FORMATS, format_for
from binrrr_cli.tables.reading import Reading
lazy from binrrr_cli.analysis.explain.choice import Choice
lazy from binrrr_cli.analysis.explain.explanation import Explanation
lazy from binrrr_cli.analysis.explain.ordination import Survey
lazy from binrrr_cli.analysis.model import Model
lazy from binrrr_cli.data.newrows import NewTable
lazy from binrrr_cli.reports.explanation.report import Report


def _sets(
    context: click.Context, parameter: click.Parameter, values: tuple[str, ...]
) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for name, _, pattern in (value.partition("=") for value in values):
        if not (name.strip() and pattern):
            raise click.BadParameter("give a name and its covariates, as in soil=Clay,Silt,Sand")
        sets.setdefault(name.strip(), []).append(pattern)
    return sets


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.INPUT)
@click.argument("tables", metavar="[X Y]", nargs=-1, type=options.INPUT)
@click.option(
    "--responses",
    metavar="PATTERN",
    multiple=True,
    help="The responses to report on, by name, glob or FIRST:LAST.  [default: all]",
)
@click.option("--covariates", metavar="PATTERN", multiple=True, help="The same for covariates.")
@click.option(
    "--set-of",
    "sets",
    metavar="NAME=PATTERN",
    multiple=True,
    callback=_sets,
    help="Covariates that get one share of the variance together.",
)
@click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="html adds the figures, and csv has every number.  [default: as --out ends, or text]",
)
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    callback=options.finite,
    default=0.9,
    show_default=True,
    help="The level of the credible intervals.",
)
@click.option("--out", type=options.OUTPUT, help="The file to write.  [default: print it]")
@options.figures_option
@options.reading_options(without=(*OF_TRAINING, "traits", "tree"))
def explain(
    model_path: Path,
    tables: tuple[Path, ...],
    responses: tuple[str, ...],
    covariates: tuple[str, ...],
    sets: dict[str, list[str]],
    format: str | None,
    level: float,
    out: Path | None,
    figures: Path | None,
    reading: Reading,
) -> None:
    """Show a model's shares of variance, effects, curves and associations.

    With the training tables, it adds an ordination of their rows.

    \b
    Examples:
      binrrr explain species.model
      binrrr explain species.model sites.csv species.csv --out species.html
      binrrr explain species.model --set-of soil=Clay:Sand --responses 'Carex*' --figures figs
    """
    if len(tables) > 2:
        raise click.UsageError(f"expected MODEL, X and Y, not {len(tables) + 1} files")
    options.check_output(out, model_path, *tables)
    model, survey = Model.load(model_path), None
    choice = Choice.of(model, responses, covariates, sets)
    if tables:
        table = NewTable(model.roles, model.coding, model.responses, reading, training=True)
        (rows,) = table.pieces(tables[0], tables[-1], whole=True)
        # The other notes are for one who predicts.
        options.say(table.notes[0], *(each for each in table.notes if each.startswith("Given")))
        options.say(*model.encoding.unseen(rows.inputs.table))
        survey = Survey.of(rows.inputs, rows.given, rows.names)
    report = Report(Explanation(model, level, choice, survey))
    if figures:
        options.say_saved(figures, report.save_figures(figures))
    page = report.render(format or format_for(out), f"The model {model_path.name}")
    with options.output(out) as file:
        file.write(page.encode())
