"""The report on some run folders: notices, tables, figures and the comparison with the paper."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from binrrr_cli.core.errors import InputError
from binrrr_cli.render.page import Block, Heading, Notice, render_page
from binrrr_cli.render.tables import Table, render_table
from binrrr_cli.reports.study import paper
from binrrr_cli.reports.study.layout import Layout, keys_of, layout_by, paper_layouts, spelled
from binrrr_cli.reports.study.rates import Rates
from binrrr_cli.reports.study.sheet import Entry, Sheet
from binrrr_cli.reports.study.summary import summarise
from binrrr_cli.studies.contestants import shown
from binrrr_cli.studies.folder.pooling import Pool, pools
lazy from binrrr_cli.render.figures import Picture
lazy from binrrr_cli.reports.study.pictures import pictures


class Report:
    def __init__(
        self,
        folders: Sequence[Path],
        metric: str | None = None,
        compare: bool = False,
        by: str | None = None,
    ) -> None:
        if compare and metric not in (None, paper.METRIC):
            raise InputError(
                f"--compare-paper compares {paper.METRIC}, so leave out --metric {metric}"
            )
        self.pools, self.compare = pools(folders), compare
        known = dict.fromkeys(name for pool in self.pools for name in pool.study.METRICS)
        if metric and metric not in known:
            raise InputError(f"--metric {metric}: choose from {', '.join(known)}")
        self.by = by and spelled(by)
        keys = dict.fromkeys(key for pool in self.pools for key in keys_of(pool))
        if self.by and self.by not in keys:
            raise InputError(f"--by {by}: choose from {', '.join(keys)}")
        self.sheets = [sheet for pool in self.pools for sheet in self._sheets(pool, metric)]
        if metric and not self.sheets and any(len(pool.rows) for pool in self.pools):
            raise InputError(f"--metric {metric}: these runs did not measure it")
        if compare and not any(sheet.comparison() for sheet in self.sheets):
            raise InputError(
                "--compare-paper: no cell with two replicates or more is in the paper, "
                "whose cells are those of the configs table2 to table5 and spider"
            )

    def _sheets(self, pool: Pool, asked: str | None) -> Iterator[Sheet]:
        if self.compare and paper.METRIC in pool.study.METRICS:
            asked = paper.METRIC
        if asked and asked not in pool.study.METRICS:
            return
        entries_of = cache(partial(self._entries, pool))
        for layout in self._layouts(pool):
            cells = [line.cell for line in layout.lines]
            for metric in [asked] if asked else pool.study.default_metrics(cells[0]):
                entries = {
                    (cell.id, method): entry
                    for cell in cells
                    for method, entry in entries_of(metric)[cell.id].items()
                }
                if any(entry["replicates"] or entry["failed"] for entry in entries.values()):
                    yield Sheet(pool, layout, metric, entries)

    def _layouts(self, pool: Pool) -> Iterable[Layout]:
        if self.by in keys_of(pool):
            return [layout_by(pool, str(self.by))]
        along = [layout_by(pool, key) for key in pool.study.AXES]
        varied = [each for each in along if len({line.value for line in each.lines}) > 1]
        return varied or paper_layouts(pool)

    def _entries(self, pool: Pool, metric: str) -> dict[str, dict[str, Entry]]:
        """By cell, and then by method."""
        summary = summarise(pool.rows, metric, (measure := pool.study.METRICS[metric]).scale)
        summary = summary if measure.ranked else summary.assign(mark="")
        summary = paper.compared(summary) if self.compare else summary
        entries: dict[str, dict[str, Entry]] = defaultdict(dict)
        for (cell, method), entry in zip(summary.index, summary.to_dict("records"), strict=True):
            entries[cell][method] = {str(key): value for key, value in entry.items()}
        return entries

    @cached_property
    def notices(self) -> list[str]:
        notices = [gap for pool in self.pools for gap in pool.gaps()]
        notices += [notice for pool in self.pools for notice in pool.revision_notices()]
        notices += [failure for pool in self.pools for failure in _failures(pool)]
        for place, pool in enumerate(self.pools):
            for earlier in self.pools[:place]:
                if pool.cells.keys() & earlier.cells.keys():
                    notices.append(_why_apart(earlier, pool))
                    break
        return notices

    def render(self, format: str) -> str:
        if format == "csv":
            return render_table(self._long_table(), format)
        names = dict.fromkeys(run.name for pool in self.pools for run in pool.runs.values())
        return render_page(f"Study report: {', '.join(names)}", list(self._blocks(format)), format)

    @cached_property
    def _pictures(self) -> list[list[Picture]]:
        """Each sheet's. A study's own figures follow the last table of their cells."""
        last = {(id(sheet.pool), sheet.cells[0].id): sheet for sheet in self.sheets}
        own = {
            id(sheet): sheet.pool.study_of(sheet.cells[0]).figures(sheet.cells)
            for sheet in last.values()
        }
        return [
            [*pictures(sheet, _bounds(sheet)), *own.get(id(sheet), ())] for sheet in self.sheets
        ]

    def save_figures(self, folder: Path) -> list[Path]:
        paths, taken = [], Counter[str]()
        for picture in (picture for own in self._pictures for picture in own):
            name = re.sub(r"[^\w.-]+", "-", picture.name).strip(".-")[:150] or "figure"
            while taken[stem := name.lower()]:
                taken[stem] += 1
                name += f"-{taken[stem]}"
            taken[stem] += 1
            paths.append(replace(picture, name=name).save(folder))
        return paths

    def _blocks(self, format: str) -> Iterator[Block]:
        yield from map(Notice, self.notices)
        marks = ("*", "~") if format == "text" else ("Bold:", "italic:")
        for place, sheet in enumerate(self.sheets):
            if format == "html" and (not place or sheet.name != self.sheets[place - 1].name):
                yield Heading(sheet.name)
            yield sheet.table(marks, _bounds(sheet))
            if (rates := Rates.of(sheet)) and (exponents := rates.table()):
                yield exponents
            if self.compare and (comparison := sheet.comparison()):
                yield comparison
            if format == "html":
                yield from self._pictures[place]
        if self.compare:
            yield Heading("Agreement with the paper")
            yield from self.verdicts()

    def verdicts(self) -> Iterator[str]:
        for pool in self.pools if self.compare else ():
            entries = [
                e for sheet in self.sheets if sheet.pool is pool for e in sheet.entries.values()
            ]
            if entries and len(cells := pd.DataFrame(entries).dropna(subset="z")):
                yield f"Protocol {pool.study.protocol}. {paper.verdict(cells)}"

    def _long_table(self) -> Table:
        # A cell may stand in several sheets.
        records = {
            (id(sheet.pool), sheet.metric, *place): record
            for sheet in self.sheets
            for place, record in zip(sheet.entries, _records(sheet), strict=True)
        }.values()
        keys = (key for pool in self.pools for cell in pool.cells.values() for key in cell.keys)
        fixed = [
            "protocol",
            "method",
            "metric",
            "unit",
            "mean",
            "sd",
            "replicates",
            "failed",
            "mark",
        ]
        fixed += ["paper", "paper_mean", "paper_sd", "z"] * self.compare
        headers = [*dict.fromkeys(keys), *fixed, "runs", "se"]
        swept = (key for pool in self.pools for each in pool.sweeps.values() for key in each.values)
        headers += [key for key in dict.fromkeys(swept) if key not in headers]
        return Table(headers, [[record.get(name) for name in headers] for record in records])


def _bounds(sheet: Sheet) -> dict[str, float]:
    return rates.bounds if (rates := Rates.of(sheet)) else {}


def _records(sheet: Sheet) -> Iterator[dict[str, Any]]:
    study = sheet.pool.study
    unit = "percent" if study.METRICS[sheet.metric].percent else ""
    shared = {"protocol": study.protocol, "metric": sheet.metric, "unit": unit, "runs": sheet.name}
    for (cell, method), entry in sheet.entries.items():
        rounded = {k: float(f"{v:.10g}") if isinstance(v, float) else v for k, v in entry.items()}
        sweep = sheet.pool.sweeps[method].values if method in sheet.pool.sweeps else {}
        swept: dict[str, Any] = {key: shown(value) for key, value in sweep.items()}
        yield swept | sheet.pool.cells[cell].keys | shared | rounded | {"method": method}


def _failures(pool: Pool) -> Iterator[str]:
    rows = pool.rows
    for method, failed in rows[rows.failed].groupby("method", observed=True):
        first = failed.sort_values(["cell", "replicate"]).iloc[0]
        yield (
            f"{method} failed in {len(failed):,} of {(rows.method == method).sum():,} replicates, "
            f"which are left out of its means. One of them "
            f"({pool.describe(pool.cells[first.cell])}, replicate {first.replicate}): {first.note}"
        )


def _why_apart(earlier: Pool, later: Pool) -> str:
    return next(
        f"{first} and {second} are not pooled: {reason}."
        for first, a in earlier.runs.items()
        for second, b in later.runs.items()
        for reason in a.conflicts(b)
    )
