"""`binrrr fit`: learn a model from a user's tables."""

from pathlib import Path

import click

from binrrr_cli.cli import options
from binrrr_cli.core.limits import using_cores
from binrrr_cli.methods import registry
from binrrr_cli.methods.registry import Can
from binrrr_cli.tables.reading import Reading
lazy from binrrr_cli.analysis.model import Model


@click.command()
@options.tables_argument
@click.option("--out", required=True, type=options.OUTPUT, help="The model file to write.")
@click.option(
    "--method",
    metavar="NAME",
    default="auto",
    show_default=True,
    help=f"One of {', '.join(registry.names(Can.STORE))}.",
)
@options.set_option
@options.jobs_option
@options.seed_option
@options.reading_options()
def fit(
    tables: tuple[Path, ...],
    out: Path,
    method: str,
    assignments: tuple[str, ...],
    jobs: int | None,
    seed: int,
    reading: Reading,
) -> None:
    """Fit a model of the responses in Y from the covariates in X.

    \b
    Examples:
      binrrr fit sites.csv species.csv --out species.model
      binrrr fit survey.xlsx --responses 'sp_*' --group transect --out species.model
    """
    chosen = registry.find(method)
    if Can.STORE not in chosen.can:
        command = "complete" if Can.COMPLETE in chosen.can else "evaluate"
        raise click.UsageError(f"{method} makes no model file; use it with `binrrr {command}`")
    options.check_output(out, *tables, reading.traits, reading.tree)
    settings = options.settings_from(assignments)
    chosen.configure(settings)  # a mistake here should not wait for a large read
    data = options.read_tables(tables, reading)
    options.say(*data.unused_by(chosen))
    with options.showing_progress(), using_cores(jobs):
        model = Model.train(data, method, settings, seed)
    with options.output(out) as file:
        model.save(file)
    options.say(*model.describe(), f"Saved the model to {out}.")
