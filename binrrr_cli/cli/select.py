"""`binrrr select`: the covariates that matter, at a stated false discovery rate."""

from pathlib import Path

import click
lazy import pandas as pd

from binrrr_cli.cli import options
from binrrr_cli.render import FORMATS, format_for
from binrrr_cli.tables.reading import Reading
lazy from binrrr_cli.analysis.select import ranking
lazy from binrrr_cli.render.page import render_page
lazy from binrrr_cli.render.tables import Table
lazy from binrrr_cli.tables.spelling import counted, listed

_FLAGS = ("selected", "set_selected")


@click.command()
@options.tables_argument
@click.option(
    "--fdr",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    callback=options.finite,
    default=0.1,
    show_default=True,
    help="The false discovery rate.",
)
@click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="[default: as --out ends, or text]",
)
@click.option("--out", type=options.OUTPUT, help="The file to write.  [default: print it]")
@options.seed_option
@options.reading_options()
def select(
    tables: tuple[Path, ...],
    fdr: float,
    format: str | None,
    out: Path | None,
    seed: int,
    reading: Reading,
) -> None:
    """Rank the covariates by their evidence across all responses, and select some.

    A covariate counts if it tells something that the others do not, by a slope or an optimum.
    Covariates that hide each other are selected as a set.

    \b
    Examples:
      binrrr select sites.csv species.csv
      binrrr select sites.csv species.csv --fdr 0.05 --group transect --out ranking.csv
    """
    options.check_output(out, *tables, reading.traits, reading.tree)
    data = options.read_tables(tables, reading)
    if reading.traits or reading.tree:
        options.say("The test of a covariate uses no traits or tree.")
    with options.showing_progress():
        ranked = ranking(data, fdr, seed)
    format = format or format_for(out)
    table = _table(ranked, fdr, "rows" if data.groups is None else "groups")
    with options.output(out) as file:
        file.write(render_page("Selected covariates", [table], format).encode())


def _table(ranked: pd.DataFrame, fdr: float, units: str) -> Table:
    caption = (
        f"Selected {ranked.selected.sum():,} of {counted(len(ranked), 'covariate')} at a false "
        f"discovery rate of {fdr:g}, with {units} as the independent units"
    )
    notes = [
        "p_value asks whether a covariate adds to the others, and p_value_alone ignores them.",
        "unique_share is the share of its variance that the others leave.",
    ]
    sets = ranked[ranked.set_selected & ~ranked.selected].groupby("set").groups
    if sets:
        caption += f"; and {counted(len(sets), 'set')} of covariates that hide each other"
    notes += [
        f"Set {number} adds to the other covariates, though no member is shown to by itself: "
        f"{listed(list(members))}."
        for number, members in sets.items()
    ]
    passed_over = ~ranked.set_selected & (ranked.p_value_alone <= 0.01)
    if hidden := ranked.index[passed_over].tolist():
        notes.append(
            f"Related to the responses, but not shown to add to the others: {listed(hidden)}."
        )
    words = {name: ranked[name].map({True: "yes", False: "no"}) for name in _FLAGS}
    shown = ranked.assign(**words).reset_index()
    return Table(list(shown.columns), shown.to_numpy().tolist(), caption, notes, ".3g", 3)
