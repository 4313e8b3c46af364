"""`binrrr predict`: a stored model's probabilities for new rows."""

from pathlib import Path

import click

from binrrr_cli.cli import options
from binrrr_cli.cli.reading import OF_TRAINING
from binrrr_cli.core.limits import using_cores
from binrrr_cli.tables.reading import Reading
lazy from binrrr_cli.analysis.model import Model
lazy from binrrr_cli.analysis.predict import Doubts, Predictor
lazy from binrrr_cli.data.kin import Kin
lazy from binrrr_cli.data.newrows import NewTable
lazy from binrrr_cli.data.wanted import WantedCells
lazy from binrrr_cli.tables.spelling import listed


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.INPUT)
@click.argument("x_path", metavar="X", type=options.INPUT)
@click.option(
    "--given",
    metavar="Y",
    type=options.INPUT,
    help="Responses already known for these rows, which inform the others.",
)
@click.option("--labels", is_flag=True, help="Write yes or no, in the training table's coding.")
@click.option("--scores", is_flag=True, help="Write the fitted scores.")
@click.option(
    "--interval",
    metavar="LEVEL",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    callback=options.finite,
    help="Add credible limits, NAME_lower and NAME_upper, at a level such as 0.9.",
)
@click.option("--richness", is_flag=True, help="Add each row's expected number of yeses.")
@click.option("--novelty", is_flag=True, help="Add a column: above 1, unlike all training rows.")
@click.option(
    "--draws", metavar="N", type=click.IntRange(min=1), help="Write N joint draws for each row."
)
@click.option(
    "--top",
    metavar="K",
    type=click.IntRange(min=1),
    help="List each response's K likeliest rows, among those where it is not --given.",
)
@click.option(
    "--cells",
    "cells_path",
    metavar="FILE",
    type=options.INPUT,
    help="Write only the cells that this file lists: row id, response.",
)
@options.seed_option
@options.jobs_option
@click.option("--out", type=options.OUTPUT, help="The CSV file to write.  [default: print it]")
@options.reading_options(without=OF_TRAINING)
def predict(
    model_path: Path,
    x_path: Path,
    given: Path | None,
    labels: bool,
    scores: bool,
    interval: float | None,
    richness: bool,
    novelty: bool,
    draws: int | None,
    seed: int,
    top: int | None,
    cells_path: Path | None,
    jobs: int | None,
    out: Path | None,
    reading: Reading,
) -> None:
    """Write each response's probability for the rows of X, as CSV.

    \b
    Examples:
      binrrr predict species.model new-sites.csv --out predictions.csv
      binrrr predict species.model new-sites.csv --given seen.csv --interval 0.9
      binrrr predict assays.model library.csv --given tested.csv --top 20
    """
    if labels + scores + (interval is not None) + bool(draws) > 1:
        raise click.UsageError("give only one of --labels, --scores, --interval and --draws")
    if top and (cells_path or labels):
        raise click.UsageError("--top goes with neither --cells nor --labels")
    if (top or cells_path) and (richness or novelty or draws):
        raise click.UsageError(
            "--richness, --novelty and --draws go with neither --top nor --cells"
        )
    options.check_output(out, model_path, x_path, given, cells_path, reading.traits, reading.tree)
    model = Model.load(model_path)
    if kin := Kin.read(reading, model.responses, training=False):
        known, model = len(model.responses), model.with_responses(kin)
        added = model.responses[known:]
        options.say(f"Never observed, and so predicted from their kin: {listed(added) or 'none'}.")
    kind = "label" if labels else "score" if scores else "probability"
    predictor, doubts = Predictor(model, kind, interval, richness, novelty), Doubts(model)
    table = NewTable(model.roles, model.coding, model.responses, reading)
    pieces = doubts.watching(table.pieces(x_path, given, whole=cells_path is not None))
    with options.output(out) as file, options.showing_progress(), using_cores(jobs):
        if cells_path:
            (new,) = pieces
            headers = new.id_name, None
            cells = WantedCells.read(cells_path, reading, new.names, model.responses, headers)
            predictor.write_cells(file, new, cells)
        elif draws:
            predictor.write_draws(file, pieces, draws, seed)
        elif top:
            predictor.write_top(file, pieces, top)
        else:
            predictor.write_table(file, pieces)
    options.say(*table.notes, *doubts.notes)
