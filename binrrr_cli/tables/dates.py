"""Dates as a time of year and a trend."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Floats
from binrrr_cli.tables.table import Column, Table, Text

_YEAR = 365.2425  # days
_OFF_SEASON = 45  # days in a row of the year on which no row was observed
_SAMPLE = 50
_TIME = re.compile(
    r"(T|,? +)\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([AP]M)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)?$", re.I
)
_DATE = re.compile(
    r"[12]\d{3}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2[12]\d{3}|\d\d?/\d\d?/\d\d|\d\d([-.])\d\d\3\d\d"
    r"|\d\d?[-/. ]*[a-z]{3,9}[-/., ]*(\d\d){1,2}|[a-z]{3,9}\.? \d\d?,? \d{4}",
    re.IGNORECASE | re.ASCII,
)
_PACKED = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)")
# Under a header that says so, a number may be a date: 20210304, or a spreadsheet's count of days.
_DATE_HEADER = re.compile(r"(?<![A-Za-z])(date|DATE)|Date")
_SERIAL, _SERIAL_ZERO = re.compile(r"[2-5]\d{4}(\.\d+)?"), np.datetime64("1899-12-30")
_CLEAR_FORMS = ["%Y %m %d"] + [
    form.replace("%b", month)
    for month in ("%b", "%B")
    for form in ("%d %b %Y", "%d %b %y", "%b %d %Y")
]
_FORMS = {True: ["%d %m %Y", "%d %m %y"], False: ["%m %d %Y", "%m %d %y"]}


@dataclass(frozen=True)
class Calendar:
    """How a column of dates becomes covariates.

    Where the dates leave part of the year out, the time of year is the day, counted from that
    part; otherwise it is a sine and a cosine. The trend is the year. It takes more than one to
    tell it from the season, and a later year gets the last one's level.
    """

    column: str
    start: float | None  # the day of the year from which days are counted
    years: tuple[int, ...]  # the first and the last, if there is a trend
    dayfirst: bool | None = None

    @classmethod
    def learn(cls, table: Table, name: str, dayfirst: bool | None) -> Calendar:
        days, dayfirst = _days(table, name, dayfirst)
        days = np.unique(days[~np.isnan(days)])
        seen = np.unique(_year_and_day(days, 0)[1])
        gaps = np.diff(seen, prepend=seen[-1] - _YEAR)
        start = None
        if (widest := gaps.max()) >= _OFF_SEASON:
            start = float(round(seen[gaps.argmax()] - widest / 2)) if gaps.argmax() else 0.0
        first, last = _year_and_day(days[[0, -1]], start or 0)[0]
        years = (int(first), int(last)) if days[-1] - days[0] > _YEAR else ()
        return cls(name, start, years, dayfirst)

    def covariates(self, table: Table, name: str, dayfirst: bool | None) -> dict[str, Column]:
        order = self.dayfirst if dayfirst is None else dayfirst
        year, day = _year_and_day(_days(table, name, order)[0], self.start or 0)
        angle = 2 * np.pi * day / _YEAR
        parts = [np.sin(angle), np.cos(angle)] if self.start is None else [day]
        parts += [year.clip(min(self.years), max(self.years))] if self.years else []
        return dict(zip(self.names, parts, strict=True))

    @property
    def names(self) -> list[str]:
        parts = ["sine", "cosine"] if self.start is None else ["day"]
        return [f"{self.column} ({part})" for part in parts + ["year"] * bool(self.years)]

    def describe(self) -> str:
        trend = " and a trend" if self.years else ""
        return f"'{self.column}' holds dates: read as the time of year{trend}."


def calendars(table: Table, categorical: Collection[str], dayfirst: bool | None) -> list[Calendar]:
    dated = [name for name in table.names if name not in categorical and holds_dates(table, name)]
    return [Calendar.learn(table, name, dayfirst) for name in dated]


def holds_dates(table: Table, name: str) -> bool:
    if not isinstance(table.columns.get(name), Text) and not _DATE_HEADER.search(name):
        return False
    sample = [word for word in table.text(name).levels[:_SAMPLE] if not table.is_missing(word)]
    spelled = [_spelled(word, name) for word in sample]
    if 2 * sum(map(bool, spelled)) <= len(sample):
        return False
    forms = _CLEAR_FORMS + _FORMS[True] + _FORMS[False]
    return bool(2 * np.isfinite(_parse(spelled, forms)).sum() > len(sample))


def with_times(
    table: Table, known: Collection[Calendar], dayfirst: bool | None
) -> dict[str, dict[str, Column]]:
    """For each column of dates, the covariates that stand for it."""
    found = {table.require(each.column, "the model's dates"): each for each in known}
    return {name: each.covariates(table, name, dayfirst) for name, each in found.items()}


def _spelled(word: str, name: str) -> str:
    """The three parts of a date with spaces between them, or nothing."""
    if _DATE_HEADER.search(name) and (packed := _PACKED.fullmatch(word)):
        return " ".join(packed.groups())
    if _DATE_HEADER.search(name) and _SERIAL.fullmatch(word):
        return str(_SERIAL_ZERO + np.timedelta64(int(word[:5]), "D")).replace("-", " ")
    date = _TIME.sub("", word) if len(word) < 60 else ""
    parts = re.findall(r"\d+|[a-z]+", date.lower()) if _DATE.fullmatch(date) else []
    return " ".join(parts).replace("sept ", "sep ")


def _parse(spelled: list[str], forms: list[str]) -> Floats:
    """Days since 1970 under the first form that fits, or NaN."""
    cells, days = np.array(spelled, object), np.full(len(spelled), np.nan)
    for form in forms:
        if (left := np.isnan(days) & (cells != "")).any():
            dates = pd.to_datetime(cells[left], format=form, errors="coerce")
            days[left] = dates.to_numpy("M8[D]").astype(np.int64)
            days[days < -1e9] = np.nan
    return days


def _days(table: Table, name: str, dayfirst: bool | None) -> tuple[Floats, bool | None]:
    """Each row's day since 1970, and whether the day comes first where the dates show that."""
    words = table.words(name)
    spelled = [_spelled(word, name) for word in words.levels]
    readings = {order: _parse(spelled, _CLEAR_FORMS + forms) for order, forms in _FORMS.items()}
    known = {order: np.isfinite(days).sum() for order, days in readings.items()}
    differ = np.nan_to_num(readings[True] - readings[False]) != 0
    if dayfirst is None and known[True] != known[False]:
        dayfirst = bool(known[True] > known[False])
    elif dayfirst is None and differ.any():
        row = differ[words.codes].argmax()
        raise InputError(
            f"{table.place(name, row)}: in '{words.levels[words.codes[row]]}', day and month can "
            "be swapped; say which comes first with --dayfirst or --monthfirst"
        )
    days = readings[bool(dayfirst)][words.codes]
    if (stray := np.isnan(days) & words.where(bool)).any():
        word, order = words.levels[words.codes[stray.argmax()]], ("month", "day")[bool(dayfirst)]
        raise InputError(
            f"{table.place(name, stray.argmax())}: '{word}' is no date"
            + ("" if dayfirst is None else f" with the {order} first")
            + f". Correct it, or give --na '{word}' if it marks a missing value"
        )
    return days, dayfirst


def _year_and_day(days: Floats, start: float) -> tuple[Floats, Floats]:
    """Years begin on the day `start`."""
    shifted = np.nan_to_num(days - start).astype(np.int64).astype("M8[D]")
    year = shifted.astype("M8[Y]")
    gap = days * 0
    return year.astype(float) + 1970 + gap, (shifted - year).astype(float) + 1 + gap
