"""`binrrr complete`: probabilities for the missing cells of a yes/no matrix."""

from pathlib import Path
from typing import Any

import click

from binrrr_cli.cli import options
from binrrr_cli.core.limits import using_cores
from binrrr_cli.methods import registry
from binrrr_cli.methods.registry import Can
from binrrr_cli.tables.reading import Reading
lazy from binrrr_cli.analysis.complete import Completion, ball_settings, configure, read_matrix
lazy from binrrr_cli.core.types import Diagnostics

_POSITIVE: dict[str, Any] = {
    "type": click.FloatRange(0, min_open=True),
    "callback": options.finite,
}


@click.command()
@click.argument("y_path", metavar="Y", type=options.INPUT)
@click.option("--covariates", metavar="X", type=options.INPUT, help="Covariates of the rows.")
@click.option(
    "--method",
    type=click.Choice(registry.names(Can.COMPLETE), case_sensitive=False),
    default="auto",
    show_default=True,
    help="Hidden factors with nothing to tune, or the likelihood on a nuclear-norm ball.",
)
@click.option(
    "--radius", metavar="R", help="nuclear: the ball's radius.  [default: validated]", **_POSITIVE
)
@click.option("--max-abs", metavar="A", help="nuclear: a bound on each score.", **_POSITIVE)
@click.option(
    "--link",
    type=click.Choice(["logistic", "probit"], case_sensitive=False),
    default="logistic",
    show_default=True,
    help="nuclear: from a score to a probability.",
)
@click.option(
    "--cells",
    "cells_path",
    metavar="FILE",
    type=options.INPUT,
    help="Write only the cells that this file lists: row id, column id.",
)
@click.option("--labels", is_flag=True, help="Write Y with its gaps filled, in its own coding.")
@click.option("--scores", is_flag=True, help="Write the fitted scores.")
@click.option("--out", type=options.OUTPUT, help="The CSV file to write.  [default: print it]")
@options.set_option
@options.jobs_option
@options.seed_option
@options.reading_options()
def complete(
    y_path: Path,
    covariates: Path | None,
    method: str,
    radius: float | None,
    max_abs: float | None,
    link: str,
    cells_path: Path | None,
    labels: bool,
    scores: bool,
    out: Path | None,
    assignments: tuple[str, ...],
    jobs: int | None,
    seed: int,
    reading: Reading,
) -> None:
    """Write a probability for each cell of a yes/no matrix with gaps, as CSV.

    \b
    Examples:
      binrrr complete votes.csv --out probabilities.csv
      binrrr complete ratings.csv --long --cells wanted.csv
      binrrr complete votes.csv --method nuclear --radius 75 --link probit
    """
    if labels and scores:
        raise click.UsageError("give only one of --labels and --scores")
    options.check_output(out, y_path, covariates, cells_path, reading.traits, reading.tree)
    values = ball_settings(radius, max_abs, link) | options.settings_from(assignments)
    chosen, settings = configure(method, values)
    data, cells = read_matrix(covariates, y_path, cells_path, reading)
    options.say(*data.notes, *data.unused_by(chosen))

    kind = "label" if labels else "score" if scores else "probability"
    with options.showing_progress(), using_cores(jobs):
        completion = Completion.of(data, chosen, settings, seed)
        with options.output(out) as file:
            if cells is None:
                completion.write_matrix(file, kind)
            else:
                completion.write_cells(file, kind, cells)
    options.say(*_summary(chosen.name, completion.fit.diagnostics(), "radius" in values))


def _summary(method: str, facts: Diagnostics, radius_given: bool) -> list[str]:
    if "radius" not in facts:
        return [f"Fitted {method}; hidden row factors found: {facts.get('row_factors', 0)}."]
    chosen = "" if radius_given else " (chosen on held-out cells)"
    lines = [
        f"Fitted {method} with radius {facts['radius']:.8g}{chosen}: objective "
        f"{facts['objective']:.8g}, at most {facts['gap']:.2g} above the optimum (the duality gap)."
    ]
    if not facts["converged"]:
        lines.append(f"The solver stopped at its limit of {facts['steps']:,} steps.")
    return lines
