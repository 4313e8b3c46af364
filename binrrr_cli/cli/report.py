"""`binrrr report`"""

from pathlib import Path

import click

from binrrr_cli.cli.options import OUTPUT, check_output, output, say
from binrrr_cli.render import FORMATS, format_for
lazy from binrrr_cli.reports.study.report import Report
lazy from binrrr_cli.studies.folder.manifest import MANIFEST
lazy from binrrr_cli.studies.folder.pooling import run_folders
lazy from binrrr_cli.studies.folder.rows import ROWS


@click.command(short_help="Print the tables and draw the figures of finished or partial runs.")
@click.argument(
    "runs", metavar="RUN...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@click.option(
    "--metric",
    metavar="NAME",
    help="Such as error_new_rows, log_loss, excess_risk or seconds.  [default: by study]",
)
@click.option(
    "--by", metavar="KEY", help="One table and one line plot along n, rank, a swept setting, ..."
)
@click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="[default: by the suffix of --out, else text]",
)
@click.option("--out", type=OUTPUT, help="Write the report here.")
@click.option("--compare-paper", is_flag=True, help="Set each cell beside the printed one.")
@click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save the figures here, as PNG and PDF.",
)
def report(
    runs: tuple[Path, ...],
    metric: str | None,
    by: str | None,
    format: str | None,
    out: Path | None,
    compare_paper: bool,
    figures: Path | None,
) -> None:
    """Report on folders that `binrrr simulate` wrote.

    Shards and runs of the same study are merged, and a replicate that two of them hold counts
    once. Runs with other protocols or settings get tables of their own, and each revision of a
    method a column of its own.

    \b
    Examples:
      binrrr report results/runs/table2 --compare-paper
      binrrr report results/runs/table2-shard-* --format latex
      binrrr report results/runs/sizes --by n --figures figures
      binrrr report results/runs --out report.html
    """
    folders = run_folders(runs)
    stored = (folder / name for folder in folders for name in (MANIFEST, ROWS))
    check_output(out, *filter(Path.exists, stored))
    format = format or format_for(out)
    result = Report(folders, metric, compare_paper, by)
    content = result.render(format)
    with output(out) as file:
        file.write(content.encode())
    if out or format == "csv":  # where the reader would not see them
        say(*result.notices, *result.verdicts())
    if figures:
        say(f"Saved {', '.join(map(str, result.save_figures(figures))) or 'no figure'}.")
