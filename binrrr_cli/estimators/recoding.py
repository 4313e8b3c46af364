"""A guard against the recoding of Y by scikit-learn's `cross_val_predict`.

For `method="predict_proba"`, it replaces each response's values by their ranks. Then `inactive`
is 1, a gap is a count, and a threshold cuts ranks. `fit` sees only the ranks, and no argument tells
it so. The one place that still has the user's Y is the call itself, which clones the estimator.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from binrrr_cli.core.errors import InputError


def refuse_misread_ranks(labels_of: Callable[[Any], np.ndarray]) -> None:
    """If `cross_val_predict` is under way, its ranks must give the labels that Y itself gives."""
    if (both := _before_and_after()) is None:
        return
    expected = labels_of(both[0])
    try:
        is_right = np.array_equal(labels_of(both[1]), expected)
    except InputError:
        is_right = False
    if not is_right:
        raise InputError(
            "cross_val_predict(method='predict_proba') replaces each response's values by their "
            "ranks, which here would change what is yes, no or a gap. Use "
            "binrrr_cli.evaluate(X, Y, predictions=True), or code Y as 0 and 1 without gaps"
        )


def _before_and_after() -> tuple[Any, Any] | None:
    frame = inspect.currentframe()
    while frame and frame.f_back:
        caller = frame.f_back.f_locals if frame.f_code.co_name == "cross_val_predict" else {}
        if "kwargs" in caller and frame.f_locals.get("encode"):  # its decorator has the arguments
            given = caller["args"][2] if len(caller["args"]) > 2 else caller["kwargs"]["y"]
            return given, frame.f_locals["y"]
        frame = frame.f_back
    return None
