"""`binrrr simulate`"""

import re
from pathlib import Path

import click

from binrrr_cli.cli.options import INPUT, say, settings_from
from binrrr_cli.core.errors import FitError
lazy from binrrr_cli.methods.plugins import Plugin
lazy from binrrr_cli.reports.study.report import Report
lazy from binrrr_cli.studies.config import load_study, locate
lazy from binrrr_cli.studies.simulate import Run

_MOST_SHARDS = 100_000
_MOST_ROWS_SHOWN = 50_000  # a larger run's report is left to `binrrr report`


def _shard(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= _MOST_SHARDS:
        raise click.BadParameter(f"expected I/N with 1 ≤ I ≤ N ≤ {_MOST_SHARDS:,}, such as 2/8")
    return int(match[1]), int(match[2])


@click.command(short_help="Run a study from a YAML config, or resume it.")
@click.argument("config")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The run's folder.  [default: results/runs/NAME]",
)
@click.option("--replicates", type=int, metavar="N", help="In place of the config's.")
@click.option("--seed", type=int, metavar="N", help="In place of the config's.")
@click.option(
    "--jobs", type=int, metavar="N", help="Worker processes.  [default: one for each core]"
)
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a key of the config."
)
@click.option("--dry-run", is_flag=True, help="Print the grid and its size, and run nothing.")
@click.option(
    "--plugin",
    "plugin_paths",
    multiple=True,
    type=INPUT,
    help="A Python file that registers methods or data generators.",
)
@click.option(
    "--recompute", is_flag=True, help="Compute again the rows whose code has changed since."
)
@click.option("--shard", callback=_shard, metavar="I/N", help="Run part I of N, from 1.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the tasks on this Dask scheduler.")
def simulate(
    config: str,
    out: Path | None,
    replicates: int | None,
    seed: int | None,
    jobs: int | None,
    assignments: tuple[str, ...],
    dry_run: bool,
    plugin_paths: tuple[Path, ...],
    recompute: bool,
    shard: tuple[int, int] | None,
    scheduler: str | None,
) -> None:
    """Run a study and print its table.

    CONFIG is a YAML file, or a name that `binrrr example` lists. Rows are saved as they finish.
    The same command resumes a run, and computes only what its folder lacks.

    \b
    Examples:
      binrrr simulate smoke
      binrrr simulate table2 --replicates 20 --set methods=MALA-H,mRRR,auto
      binrrr simulate my-study.yaml --shard 2/8
    """
    if jobs is not None and jobs < 1 and jobs != -1:
        raise click.BadParameter("expected 1 or more, or -1 for all cores", param_hint="--jobs")
    plugins = [Plugin.read(path) for path in plugin_paths]
    options = {
        key: value
        for key, value in (("replicates", replicates), ("seed", seed))
        if value is not None
    }
    path, data_folder = locate(config)
    study = load_study(path, settings_from(assignments) | options, config)
    run = Run(path.stem, study, study.prepare(data_folder), plugins, shard or (1, 1))
    say(*study.notes())
    suffix = "-shard-{}-of-{}".format(*shard) if shard else ""
    folder = out or Path("results", "runs", path.stem + suffix)
    if dry_run:
        click.echo(run.grid(folder), nl=False)
    else:
        _execute(run, folder, jobs, scheduler, recompute)


def _execute(
    run: Run, folder: Path, jobs: int | None, scheduler: str | None, recompute: bool
) -> None:
    try:
        outcome = run.execute(folder, jobs, scheduler, recompute, say)
    except KeyboardInterrupt, OSError, FitError:
        say(f"Finished rows are kept in {folder}; the same command resumes.")
        raise
    kept = f", {outcome.kept:,} kept from before" * bool(outcome.kept)
    failed = f", {outcome.failed:,} of the new ones failed" * bool(outcome.failed)
    say(f"{folder}: {outcome.computed:,} rows computed{kept}{failed}.")
    if run.shard[1] == 1 and outcome.computed + outcome.kept <= _MOST_ROWS_SHOWN:
        click.echo(Report([folder]).render("text"))
