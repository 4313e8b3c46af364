"""What scikit-learn's conventions ask of an estimator's arguments and results."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import assert_all_finite, check_array, check_random_state
from sklearn.utils.multiclass import type_of_target

from binrrr_cli.core.errors import InputError
from binrrr_cli.data.encoding import Encoding
from binrrr_cli.data.frames import as_texts
from binrrr_cli.tables.frame import as_pandas, as_table, is_sparse
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.spelling import is_number
from binrrr_cli.tables.table import Table

_USUAL_EXCESS = 0.25  # of a column's training range


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def level_of(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, not {level}")
    return level


def checked(X: Any) -> Any:
    """Anything but a DataFrame or an array with text gets scikit-learn's own checks."""
    if hasattr(X := as_pandas(X), "columns"):
        return X
    values = np.asarray(X, object) if isinstance(X, list | pd.Series) else X
    kind = getattr(getattr(values, "dtype", None), "kind", "f")
    if kind in "UM" or (kind == "O" and any(isinstance(cell, str) for cell in values.flat)):
        return values
    dtype = "numeric" if is_sparse(X) else float
    return check_array(X, accept_sparse="csr", dtype=dtype, ensure_all_finite="allow-nan")


def as_columns(y: Any) -> tuple[Any, bool]:
    """With a column for each response; and whether it was flat."""
    if isinstance(y := as_pandas(y), pd.Series):
        return y.to_frame(), True
    y = y if hasattr(y, "columns") or is_sparse(y) else np.asanyarray(y)
    return (y.reshape(-1, 1), True) if len(y.shape) == 1 else (y, False)


def second_class(Y: Any, reading: Reading) -> tuple[str, ...]:
    """Of a single response's two classes, scikit-learn takes the later one for yes."""
    table = as_table(Y, "Y", reading.na)
    observed = np.array(np.asarray(Y).ravel()[table.words(table.names[0]).where(bool)].tolist())
    if observed.dtype.kind == "f":
        assert_all_finite(observed, input_name="y")
    if (kind := type_of_target(observed, "y", raise_unknown=True)) != "binary":
        raise InputError(
            f"Only binary classification is supported. The type of the target is {kind}; "
            "give threshold= or positive= to say what counts as yes"
        )
    classes = np.unique(observed)
    return as_texts(classes[1]) if len(classes) == 2 else ()


def typed_classes(words: tuple[tuple[str, str], ...], dtype: np.dtype) -> np.ndarray:
    """The user's words for no and yes, back in the type that Y had."""
    classes = np.array(words)
    if dtype.kind == "b":
        return (
            np.tile([False, True], (len(words), 1)) if "True" not in classes else classes == "True"
        )
    if set(classes.flat) == {"False", "True"}:
        return classes == "True"
    if dtype.kind in "US" or not all(map(is_number, classes.flat)):
        return classes.astype(object)
    numbers = classes.astype(float)
    return numbers.astype(dtype) if dtype.kind != "O" and not (numbers % 1).any() else numbers


def far_outside(encoding: Encoding, table: Table) -> list[str]:
    """A note on the training range, unless the rows pass it by no more than held-out ones do."""
    lowest, highest = encoding.quantiles[[0, -1]]
    margin = _USUAL_EXCESS * (highest - lowest)
    wider = replace(encoding, quantiles=np.array([lowest - margin, highest + margin]))
    return encoding.describe_outside(encoding.outside(table)) if wider.outside(table).any() else []


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=4)
