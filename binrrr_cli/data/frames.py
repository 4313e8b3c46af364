"""Arrays, sparse matrices and DataFrames, under the same rules as the tables in files."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from binrrr_cli.core.errors import InputError
from binrrr_cli.data.assemble import assemble
from binrrr_cli.data.dataset import Dataset
from binrrr_cli.data.inputs import Grouping
from binrrr_cli.data.kin import Kin, Traits
from binrrr_cli.tables.answers import Answers
from binrrr_cli.tables.columns import Columns, require_named
from binrrr_cli.tables.frame import as_pandas, as_table, has_names
from binrrr_cli.tables.join import Joined
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.spelling import counted, listed, spell, tidy
from binrrr_cli.tables.table import Text

# The reading options that have a meaning in Python.
KEYWORDS = (
    *("group", "coordinates", "degrees", "smiles", "tree", "categorical"),
    *("positive", "negative", "threshold", "na", "blank", "dayfirst"),
)


def reading_of(**keywords: Any) -> Reading:
    """From Python's keywords, each of which may be one value or a list."""
    if unknown := [key for key in keywords if key not in KEYWORDS]:
        raise InputError(
            f"there is no parameter {listed(unknown)}; choose from {', '.join(KEYWORDS)}"
        )
    if keywords.get("blank") not in (None, "missing", "absent"):
        raise InputError(f"blank must be 'missing' or 'absent', not {keywords['blank']!r}")
    given = {key: value for key, value in keywords.items() if value is not None}
    for field in fields(Reading):
        if field.name in given and field.default == ():
            given[field.name] = as_texts(given[field.name])
    return replace(Reading(**given), tree=Path(given["tree"]) if "tree" in given else None)


def as_texts(values: Any) -> tuple[str, ...]:
    values = np.atleast_1d(np.asarray(values, object)).tolist()
    return tuple(spell(value) if isinstance(value, float) else str(value) for value in values)


def frame_dataset(
    X: Any, Y: Any, groups: Any = None, reading: Reading | None = None, traits: Any = None
) -> Dataset:
    """X, or None, and Y, joined by position. A pandas Categorical is a category."""
    X, Y, reading = as_pandas(X), as_pandas(Y), reading or Reading()
    y = as_table(Y, "Y", reading.na)
    x = y.select([]) if X is None else as_table(X, "X", reading.na)
    require_same_rows(X, Y, len(x), len(y))
    if has_names(X) and has_names(Y) and (shared := [n for n in x.names if n in y.columns]):
        raise InputError(
            f"X and Y both have {listed(shared)}, and a response must not be its own covariate; "
            "drop the column from one, or make it the index if it is an id"
        )
    require_named(reading, x)
    ids = list(map(str, X.index.tolist())) if isinstance(X, pd.DataFrame) else None
    rows = Joined(x, y.select([]), counted(len(y), "row"), ids=ids)
    columns = Columns.assign(replace(rows, y=y), reading, from_files=False, wide=True)
    answers = Answers.of_table(y, y.all_names, reading)
    kin = frame_kin(traits, reading, answers.names)
    return assemble(rows, columns, answers, reading, kin, _grouping(X, groups, len(y)))


def frame_kin(
    traits: Any, reading: Reading, responses: Sequence[str], training: bool = True
) -> Kin:
    """`traits` is a DataFrame, a path or None."""
    if isinstance(traits, str | Path):
        return Kin.read(replace(reading, traits=Path(traits)), responses, training)
    kin = Kin.read(reading, responses)
    return kin if traits is None else kin.with_traits(_frame_traits(traits, reading, training))


def _frame_traits(frame: Any, reading: Reading, training: bool) -> Traits:
    """From a DataFrame indexed by response. Without such an index, its first column names them,
    or else its rows are an array's columns in their order."""
    frame = as_pandas(frame)
    frame = frame.to_frame() if isinstance(frame, pd.Series) else frame
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise InputError("traits must be a DataFrame indexed by response")
    if isinstance(frame.index, pd.RangeIndex):
        is_named = frame.dtypes.iloc[0].kind not in "fiub" and frame.iloc[:, 0].is_unique
        frame = frame.set_index(frame.columns[0]) if is_named else frame.rename("y{}".format)
    names = [tidy(str(name)) for name in frame.index]
    return Traits.of(names, as_table(frame, "traits"), reading.categorical, training)


def require_same_rows(X: Any, Y: Any, x_rows: int, y_rows: int) -> None:
    if x_rows != y_rows:
        raise InputError(f"X has {counted(x_rows, 'row')} and the responses have {y_rows:,}")
    require_same_order(X, Y, "the responses")


def require_same_order(X: Any, beside: Any, what: str) -> None:
    one, other = (getattr(each, "index", None) for each in (X, beside))
    if not all(isinstance(i, pd.Index) and not isinstance(i, pd.RangeIndex) for i in (one, other)):
        return
    if one is not None and not one.equals(other) and one.isin(other).all():
        raise InputError(
            f"X and {what} have the same index in different orders, and rows are joined by "
            "position; align them first, with .loc[X.index]"
        )


def _grouping(X: Any, groups: Any, rows: int) -> Grouping | None:
    if groups is None:
        return None
    require_same_order(X, groups, "the groups")
    labels = np.asarray(as_pandas(groups)).ravel()
    if len(labels) != rows:
        raise InputError(f"groups must name a group for each of the {rows:,} rows")
    return Grouping(None, Text.of(labels))
