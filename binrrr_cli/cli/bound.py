"""`binrrr bound`: the paper's bounds on the error rate, and a certificate for a user's data."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from binrrr_cli.cli import options
from binrrr_cli.tables.reading import Reading
lazy from binrrr_cli.analysis import certify as analysis
lazy from binrrr_cli.analysis.certify import Certificate
lazy from binrrr_cli.methods import registry
lazy from binrrr_cli.render.tables import Table, render_table
lazy from binrrr_cli.stats import bounds
lazy from binrrr_cli.stats.bounds import CHANCE
lazy from binrrr_cli.tables.spelling import counted

_SIZE = click.IntRange(1, 10**12)
_NORM = click.FloatRange(1e-50, 1e50)
_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")


def _number(*names: str, **details: Any) -> Callable[[options.Command], options.Command]:
    return click.option(*names, callback=options.finite, show_default=True, **details)


@click.group()
def bound() -> None:
    """Bound the error rate, by the paper's theorems or on your own data.

    \b
    Examples:
      binrrr bound theory --n 2000 --p 12 --q 8 --rank 2
      binrrr bound certify sites.csv species.csv --out certified.model
    """


@bound.command()
@click.option("--n", type=_SIZE, required=True, help="Rows.")
@click.option("--p", type=_SIZE, required=True, help="Covariates.")
@click.option("--q", type=_SIZE, required=True, help="Responses.")
@click.option("--rank", type=click.IntRange(0), required=True, help="Of the Bayes slopes B.")
@_number("--risk", type=click.FloatRange(0, 0.5), default=0.0, help="B's error rate.")
@_number("--margin", type=click.FloatRange(1, 1e50), default=1.0, help="The margin constant C.")
@_number("--s", type=click.FloatRange(1e-50, 1, max_open=True), default=0.5, help="The free ς.")
@_number(
    "--epsilon",
    type=click.FloatRange(0, 0.5, min_open=True, max_open=True),
    default=0.05,
    help="The bounds hold with probability 1 − 2ε.",
)
@click.option("--m", type=_SIZE, help="Observed cells, for Theorem 4.  [default: 0.7·n·q]")
@_number("--x-norm", type=_NORM, help="X's Frobenius norm.  [default: √(np)]")
@_number("--b-norm", type=_NORM, help="B's Frobenius norm.  [default: √(2pq)]")
@_json_option
def theory(
    as_json: bool, m: int | None, x_norm: float | None, b_norm: float | None, **values: Any
) -> None:
    """Evaluate the paper's four bounds, as printed and as repaired.

    \b
    Example:
      binrrr bound theory --n 2000 --p 12 --q 8 --rank 2 --risk 0.05
    """
    n, p, q = values["n"], values["p"], values["q"]
    shares = {
        "observed": m and m / (n * q),
        "x_rms": x_norm and x_norm / (n * p) ** 0.5,
        "b_rms": b_norm and b_norm / (p * q) ** 0.5,
    }
    given = bounds.Assumptions(**values, **{key: share for key, share in shares.items() if share})
    results = {name: bounds.summary(theorem, given) for name, theorem in bounds.THEOREMS.items()}
    click.echo(json.dumps(results, indent=2) if as_json else _theory_table(results, given.epsilon))


def _theory_table(results: dict[str, dict[str, Any]], epsilon: float) -> str:
    rows = [
        [
            name.replace("_", " ").capitalize(),
            version,
            result[version],
            "vacuous" if result[f"vacuous_{version}"] else "informative",
            f"{n:,}" if (n := result[f"informative_from_n_{version}"]) else "never",
            result[f"lambda_{version}"],
            result["tau"],
        ]
        for name, result in results.items()
        for version in ("printed", "repaired")
    ]
    table = Table(
        ["result", "version", "bound", "verdict", "below ½ from n", "λ", "τ"],
        rows,
        f"Mean error rate of a posterior draw, with probability at least {1 - 2 * epsilon:g}",
        [
            "A bound of ½ or more is vacuous: a coin does as well.",
            "Each holds only at its own λ and τ, for independent cells at a fixed X; Corollary 2",
            "only for labels without noise. For real data, use `binrrr bound certify`.",
        ],
        float_format=".6g",
        text_columns=2,
    )
    return render_table(table, "text").rstrip()


@bound.command()
@options.tables_argument
@_number("--delta", type=_SHARE, default=0.05, help="The chance that the bound fails.")
@click.option("--method", metavar="NAME", default="auto", show_default=True, help="As for fit.")
@click.option("--out", type=options.OUTPUT, help="Save the model for which the bound holds.")
@_json_option
@options.set_option
@options.seed_option
@options.reading_options()
def certify(
    tables: tuple[Path, ...],
    delta: float,
    method: str,
    out: Path | None,
    as_json: bool,
    assignments: tuple[str, ...],
    seed: int,
    reading: Reading,
) -> None:
    """Fit on 70% of the rows, and bound that model's error on new rows by the other 30%.

    \b
    Example:
      binrrr bound certify sites.csv species.csv --group transect --out certified.model
    """
    options.check_output(out, *tables, reading.traits, reading.tree)
    settings = options.settings_from(assignments)
    (chosen := registry.find(method)).configure(settings)
    data = options.read_tables(tables, reading)
    options.say(*data.unused_by(chosen))
    with options.showing_progress():
        result, model = analysis.certify(data, method, settings, delta, seed)
    if out is not None:
        with options.output(out) as file:
            model.save(file)
        options.say(*model.describe(), f"Saved the certified model to {out}.")
    click.echo(json.dumps(dataclasses.asdict(result), indent=2) if as_json else _verdict(result))


def _verdict(result: Certificate) -> str:
    rows = {
        result.method: (result.error, result.bound),
        "prevalence": (result.prevalence_error, result.prevalence_bound),
    }
    notes = [
        f"The bound is for this one model, fitted on {result.training_rows:,} rows, and for "
        f"{result.unit}s drawn independently",
        "like the held-out ones. It does not cover a refit, or the best of several tries.",
    ]
    if result.bound >= CHANCE:
        notes.append(f"It is vacuous: a coin does as well. More {result.unit}s would tighten it.")
    elif result.bound >= result.prevalence_bound and len(rows) > 1:
        notes.append("It is no lower than the bound for prevalence, which uses no covariates.")
    table = Table(
        ["method", "held-out error", "bound"],
        [[name, *values] for name, values in rows.items()],
        f"With {100 * (1 - result.delta):g}% confidence, the mean error on a new {result.unit} is "
        f"at most {result.bound:.1%} ({counted(result.held_out, result.unit)} held out).",
        notes,
        float_format=".1%",
    )
    return render_table(table, "text").rstrip()
