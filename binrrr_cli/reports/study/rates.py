"""How fast the excess risk changes with a size, beside what the paper's theorems allow."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from binrrr_cli.core.types import Floats
from binrrr_cli.render.tables import Band, Table, Value
from binrrr_cli.reports.study.layout import Line
from binrrr_cli.reports.study.sheet import Sheet
from binrrr_cli.stats.bounds import Assumptions, Bound, proposition_3, theorem_1, theorem_4

METRIC = "excess_risk"
SIZES = ("n", "rank", "p+q", "p", "q")
_LEVEL = 0.95
_NOTES = (
    "An exponent is the least-squares slope of log mean excess risk on log {by}. Its interval "
    "covers the Monte Carlo error.",
    "Rate: the same slope for the theorem's leading term, without its logarithm; that is "
    "rank·(p + q)/m for m observed labels, or its square root for Proposition 3.",
    "Bound: the repaired bound less the Bayes risk, in percent, as `binrrr bound theory` gives "
    "it. It is proved for a draw from the posterior at the theorem's own λ and τ.",
)


class Exponent(NamedTuple):
    estimate: float
    lower: float
    upper: float


def _contrast(sizes: ArrayLike) -> Floats:
    """The weights that give a least-squares slope on the log of the sizes."""
    centred = np.log(sizes) - np.log(sizes).mean()
    return centred / (centred @ centred)


def exponent(sizes: ArrayLike, means: Floats, errors: Floats, counts: Floats) -> Exponent:
    """From independent means: the delta method, with Welch and Satterthwaite's t."""
    weights = _contrast(sizes)
    slope, variances = float(weights @ np.log(means)), (weights * errors / means) ** 2
    if not variances.sum() > 0:
        return Exponent(slope, math.nan, math.nan)
    freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
    reach = stdtrit(freedom, (1 + _LEVEL) / 2) * math.sqrt(variances.sum())
    return Exponent(slope, slope - reach, slope + reach)


class _Claim(NamedTuple):
    theorem: str
    term: float
    bound: float  # on the excess risk


def _claim(design: dict[str, Any], measured_risk: float) -> _Claim | None:
    """Of the theorem that covers a design: linear scores of exactly that rank."""
    if "generator" in design or "intercept" in design or design["approximation_sd"] is not None:
        return None
    n, p, q, rank, switch = (design[key] for key in ("n", "p", "q", "rank", "switch"))
    observed = 1 - design["missing"]
    term = rank * (p + q) / (observed * n * q)
    theorem: Callable[[Assumptions], Bound]
    # The margin condition needs every P(yes | x) to keep its distance from ½.
    if design["link"] == "sign" and not design["noise_sd"] and switch < 0.5:
        name, theorem = ("Theorem 1", theorem_1) if observed == 1 else ("Theorem 4", theorem_4)
        risk, margin = switch, 1 / (1 - 2 * switch)
    elif observed == 1 and measured_risk >= 0:
        name, theorem, term = "Proposition 3", proposition_3, math.sqrt(term)
        risk, margin = measured_risk, 1.0
    else:
        return None
    given = Assumptions(n, p, q, rank, risk, margin, observed=observed, b_rms=math.sqrt(rank))
    return _Claim(name, term, theorem(given).repaired - risk)


@dataclass(frozen=True)
class Rates:
    sheet: Sheet

    @classmethod
    def of(cls, sheet: Sheet) -> Rates | None:
        sized = sheet.metric == METRIC and sheet.layout.by in SIZES and not sheet.layout.swept
        return cls(sheet) if sized else None

    @cached_property
    def _claims(self) -> dict[str, _Claim]:
        rows = self.sheet.finished_rows
        risks = (rows.error_new_rows - rows[METRIC]).groupby(rows.cell, observed=True).mean()
        return {
            cell.id: claim
            for cell in self.sheet.cells
            if (claim := _claim(cell.design, risks.get(cell.id, math.nan)))
        }

    @property
    def bounds(self) -> dict[str, float]:
        """By cell, in percent."""
        return {cell: 100 * claim.bound for cell, claim in self._claims.items()}

    def table(self) -> Table | None:
        sheet, rows = self.sheet, list[Sequence[Value] | Band]()
        for band, lines in sheet.bands.items():
            if len({line.value for line in lines}) > 1:
                rows += [Band(band)] if band else []
                rows += [[column, *self._fitted(lines, column)] for column in sheet.columns]
                rows += self._proved(lines)
        by = sheet.layout.by
        caption = f"{sheet.name}: Exponents of the excess risk in {by}; {sheet.conditions}"
        notes = [note.format(by=by) for note in _NOTES[: None if self._claims else 1]]
        headers = ["Method", "Exponent", f"{_LEVEL:.0%} interval"]
        return (
            Table(headers, rows, caption, notes, label=f"{sheet.slug}-exponents") if rows else None
        )

    def _fitted(self, lines: list[Line], column: str) -> list[Value]:
        points = [
            (line.value, entry["mean"], entry["se"], entry["replicates"])
            for line in lines
            if (entry := self.sheet.entry(line, column)) and entry["replicates"]
        ]
        if len({point[0] for point in points}) < 2 or not all(point[1] for point in points):
            return [None, None]
        slope, lower, upper = map(_signed, exponent(*np.array(points).T))
        return [slope, lower and f"{lower} to {upper}"]

    def _proved(self, lines: list[Line]) -> list[list[Value]]:
        claims = [claim for line in lines if (claim := self._claims.get(line.cell.id))]
        if len(claims) < len(lines):
            return []
        names, terms, bounds = zip(*claims, strict=True)
        slopes = np.log([terms, bounds]) @ _contrast([line.value for line in lines])
        parts = zip(("rate", "bound"), slopes, strict=True)
        return [[f"{names[0]}, {part}", _signed(slope), None] for part, slope in parts]


def _signed(value: float) -> str | None:
    return None if math.isnan(value) else f"{value:+z.2f}"
