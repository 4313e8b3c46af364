"""What the values of a response table are: yes and no, counts, cover classes, or codes."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Floats, Labels
from binrrr_cli.tables.spelling import NO, YES, folded, is_answer, is_number, listed, number, spell
from binrrr_cli.tables.table import Table, Text

CODES = frozenset(int(digit * length) for digit in "789" for length in range(2, 7))
# Braun-Blanquet's classes that are no numbers, in their places among 1 to 5.
COVER = {"r": 0.25, "+": 0.5, "1a": 0.9, "1b": 1.1, "2m": 1.5, "2a": 1.8, "2b": 2.3}


def value_key(value: str) -> str:
    """Equal for 1 and 1.0, and for Yes and yes."""
    return spell(number(value)) or folded(value) or value


def distinct_values(table: Table, names: Sequence[str]) -> list[str]:
    return sorted({word for name in names for word in table.words(name).levels} - {""})


def own_words(table: Table, names: Sequence[str], Y: Labels) -> tuple[tuple[str, str], ...]:
    """Each response's (no, yes), as the table spells them."""
    own = [
        [_spelling(table, name, labels == label) for label in (-1, 1)]
        for name, labels in zip(names, np.ascontiguousarray(Y.T), strict=True)
    ]
    # A response that lacks a class borrows the word from the others.
    no, yes = (next(filter(None, words), "") for words in zip(*own, strict=True))
    no = no or ("no" if folded(yes) in YES else "0")
    yes = yes or ("yes" if folded(no) in NO else "1")
    return tuple((own_no or no, own_yes or yes) for own_no, own_yes in own)


def _spelling(table: Table, name: str, rows: np.ndarray) -> str:
    if not rows.any():
        return ""
    column = table.columns[name]
    if not isinstance(column, Text):
        return spell(np.fmin.reduce(column[rows]))
    word = column.levels[np.bincount(column.codes[rows]).argmax()]
    return word if math.isnan(number(word)) else spell(number(word))


def is_worded(table: Table, name: str) -> bool:
    """Whether a column holds names or remarks, and no responses."""
    if not isinstance(table.columns[name], Text):
        return False
    words = [word for word in table.words(name).levels if word]
    names = (len(word) > 2 and not (is_number(word) or is_answer(word)) for word in words)
    return 2 * sum(names) > len(words)


def are_cover_classes(table: Table, names: Sequence[str]) -> bool:
    worded = [name for name in names if isinstance(table.columns[name], Text)]
    if COVER.keys().isdisjoint(map(value_key, distinct_values(table, worded))):
        return False
    others = set(map(value_key, distinct_values(table, names))) - COVER.keys()
    return bool(others & set("12345")) and not any(number(value) > 5 for value in others)


def first_number(
    table: Table, names: Sequence[str], test: Callable[[Floats], np.ndarray]
) -> tuple[str, str]:
    """The first number that passes the test, and its place."""
    name = next(name for name in names if test(table.numbers(name)).any())
    row = test(table.numbers(name)).argmax()
    return spell(table.numbers(name)[row]), table.place(name, row)


def are_counts(table: Table, names: Sequence[str], expected: bool = False) -> bool:
    """True for counts and False for 0/1 or -1/1. Any other numbers are refused."""
    seen = np.sort(pd.unique(np.concatenate([table.numbers(name) for name in names])))
    seen = seen[np.isfinite(seen)]
    if (seen % 1).any():
        value, place = first_number(table, names, lambda values: np.floor(values) < values)
        raise InputError(
            f"{place}: {value} is a fraction, neither yes/no nor a count; give --threshold T to "
            "count values above T as yes, or --drop the column if it is not a response"
        )
    if {-1, 0} <= set(seen) <= {-1, 0, 1}:
        _, place = first_number(table, names, lambda values: values == -1)
        raise InputError(
            f"{place}: the responses mix -1, 0 and 1. Give --na 0 if 0 means not observed, "
            "--na -1 if -1 does, or --threshold 0 if both mean no"
        )
    if (code := _code_among(seen, expected)) is not None:
        raise code_error(table, names, code, "--threshold 0 to count every value above 0 as yes")
    return bool((seen > 1).any())


def refuse_attendance(table: Table, names: Sequence[str]) -> None:
    """Among votes, `Present` and `Absent` tell where a member was, and are neither yes nor no."""
    worded = [name for name in names if isinstance(table.columns[name], Text)]
    words = {folded(word): word for word in distinct_values(table, worded)}
    attendance = sorted({"present", "absent"} & set(words))
    if attendance and (words.keys() & {"yea", "nay"} or len(attendance) == 1):
        for name in worded:
            own = set(map(folded, table.text(name).levels))
            if own & set(attendance) and own & {"yea", "nay", "yes", "no"}:
                marks = " ".join(f"--na '{words[word]}'" for word in attendance)
                raise InputError(
                    f"{table.source}, column '{name}': {listed([words[w] for w in attendance])} "
                    f"beside other words for yes and no. Give {marks} if no answer was given, or "
                    "--positive VALUE for each word that means yes"
                )


def code_error(table: Table, names: Sequence[str], code: float, otherwise: str) -> InputError:
    value, place = first_number(table, names, lambda values: values == code)
    return InputError(
        f"{place}: {value} looks like a code, not a response. Give --na {value} if it marks a "
        f"missing value, or {otherwise}"
    )


def _code_among(seen: Floats, counts: bool) -> float | None:
    """A number that stands apart from the sorted others, as 99 or -999 does for "not measured"."""
    if set(seen) <= {-1, 0, 1}:
        return None
    if seen[0] < -1 or (seen[0] == -1 and 0 in seen):
        return float(seen[0])
    above = seen[seen > 1]
    is_isolated = not counts and 1 in seen and len(above) <= 2 and above[0] >= 7
    beside_yes_and_no = seen[0] == -1 or is_isolated
    beyond_counts = (
        code for code in above if code in CODES and code > 5 * seen[seen < code].max(initial=0)
    )
    return float(above[-1]) if beside_yes_and_no else next(beyond_counts, None)
