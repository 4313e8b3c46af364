"""Which cells of a response table are yes, no and not observed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import AnyLabels, Floats, Labels
from binrrr_cli.tables import codes
from binrrr_cli.tables.codes import distinct_values, value_key
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.spelling import (
    NO,
    YES,
    counted,
    folded,
    is_answer,
    is_number,
    listed,
    number,
    spell,
)
from binrrr_cli.tables.table import Table, Text

_MOST_NEGATIVE = 10
_PLAIN_NO = NO | {"0"}


@dataclass(frozen=True)
class Coding:
    """The rule that tells yes from no, and the user's own words for them."""

    classes: tuple[tuple[str, str], ...] = ()  # (no, yes) for each response
    positive: tuple[str, ...] = ()
    threshold: float | None = None
    blank: str = "missing"
    na: tuple[str, ...] = ()  # those of the user's marks that the responses held
    counts: bool = False  # or cover classes
    negative: tuple[str, ...] = ()  # the user's values for no, or those that `positive` left

    @classmethod
    def learn(
        cls, table: Table, names: Sequence[str], reading: Reading, *, with_more_noes: bool = False
    ) -> tuple[Coding, Labels]:
        """The coding of the named columns, and their labels. One that can be read in two ways is
        refused. `with_more_noes` says that cells outside this table are a no."""
        coding = cls(na=_marks(table, names)).overridden(reading)
        if coding.positive:
            coding = replace(coding, negative=coding._other_values(table, names))
        elif coding.threshold is None and coding.negative:
            coding = replace(coding, counts=len(coding._yes_values(table, names)) > 1)
        elif coding.threshold is None:
            codes.refuse_attendance(table, names)
            is_cover = codes.are_cover_classes(table, names)
            coding = replace(coding, counts=codes.are_counts(table, names) or is_cover)
        Y = coding._code(table, names)
        if not (with_more_noes and Y.max(initial=0) > 0):
            coding._require_both_classes(table, names, Y, reading)
        is_measured = coding.counts or coding.threshold is not None
        classes = (("0", "1"),) * len(names) if is_measured else codes.own_words(table, names, Y)
        return replace(coding, classes=classes), Y

    def overridden(self, reading: Reading) -> Coding:
        """With the rule of these options, if they state one. A blank is as they say."""
        if reading.positive and reading.threshold is not None:
            raise InputError("--positive and --threshold both say what counts as yes; give one")
        coding = replace(
            self, blank="absent" if "" in reading.negative else reading.blank or "missing"
        )
        if not reading.states_coding:
            return coding
        negative = tuple(map(value_key, reading.negative))
        return replace(
            coding, positive=reading.positive, threshold=reading.threshold, negative=negative
        )

    def apply(self, table: Table, names: Sequence[str]) -> Labels:
        table = replace(table, na=(*table.na, *self.na))
        is_explicit = self.positive or self.negative or self.threshold is not None
        if not is_explicit and codes.are_counts(table, names, self.counts) and not self.counts:
            value, place = codes.first_number(table, names, lambda values: values > 1)
            raise InputError(
                f"{place}: {value} among responses that the model knows as yes or no; "
                f"give --na {value} if it marks a missing value, or --threshold 0 for counts"
            )
        return self._code(table, names)

    def refuse_another(self, table: Table, names: Sequence[str]) -> None:
        """Refuse a table in another coding, which the stated rule would misread."""
        table = replace(table, na=(*table.na, *self.na))
        values = set(map(value_key, distinct_values(table, names)))
        if self.positive and len(self.negative) < _MOST_NEGATIVE:
            rule = f"--positive '{self.positive[0]}'"
            foreign = values - {*map(value_key, self.positive), *self.negative, *_PLAIN_NO}
        elif self.threshold is not None and values <= {"0", "1"}:
            rule = f"--threshold {spell(self.threshold)}"
            foreign = {each for each in values if (int(each) > self.threshold) != (each == "1")}
        elif self.negative and not self.positive and self.threshold is None:
            rule = f"--negative '{self.negative[0]}'"
            foreign = values & _PLAIN_NO - {
                *self.negative,
                *(value_key(yes) for _, yes in self.classes),
            }
        else:
            return
        if foreign:
            raise InputError(
                f"{table.source} holds {listed(sorted(foreign))}, which the model's {rule} may "
                "misread. Say what counts as yes in this table, with --positive or --threshold"
            )

    def sizes(self, table: Table, names: Sequence[str], Y: Labels) -> Floats | None:
        """How far each yes lies above the bar for one, and NaN elsewhere; None for plain yeses."""
        if not self.counts and self.threshold is None:
            return None
        above = np.array([self._numbers(table, name) for name in names]).T - (self.threshold or 0)
        return np.where((Y > 0) & (above > 0), above, np.nan)

    def describe(self, Y: AnyLabels) -> str:
        if self.positive:
            rule = f"yes is {listed(self.positive)} and no is {listed(self.negative) or 'empty'}"
        elif self.threshold is not None:
            rule = f"yes is a value > {spell(self.threshold)}"
        elif self.negative:
            rule = f"no is {listed(self.negative)} and any other value is yes"
        elif self.counts:
            rule = "presence is count > 0"
        else:
            rule = f"yes is {listed(list(dict.fromkeys(yes for _, yes in self.classes)), 3)}"
        blank = ", an empty cell is no" if self.blank == "absent" else ""
        cells = Y if isinstance(Y, np.ndarray) else Y.data
        observed = int(np.count_nonzero(cells))
        return (
            f"{rule}{blank}; {np.count_nonzero(cells > 0) / max(observed, 1):.1%} yes, "
            f"{counted(math.prod(Y.shape) - observed, 'cell')} missing"
        )

    def _other_values(self, table: Table, names: Sequence[str]) -> tuple[str, ...]:
        others = _values_besides(table, names, self.positive)
        if self.negative and (third := sorted(set(others) - set(self.negative))):
            raise InputError(
                f"{table.source}: neither --positive nor --negative names {listed(third)}; add "
                "each to one of them, or to --na if it marks a missing value"
            )
        return tuple(others[:_MOST_NEGATIVE])

    def _yes_values(self, table: Table, names: Sequence[str]) -> list[str]:
        others = _values_besides(table, names, self.negative)
        if len(others) > 1 and (doubtful := sorted(_PLAIN_NO.intersection(others))):
            raise InputError(
                f"{table.source}: '{doubtful[0]}' would be a yes. Add --negative '{doubtful[0]}' "
                "if it too means no, or give --positive VALUE for each value that means yes"
            )
        return others

    def _code(self, table: Table, names: Sequence[str]) -> Labels:
        Y = np.empty((len(names), len(table)), np.int8)
        for labels, name in zip(Y, names, strict=True):
            labels[:] = self._labels(table, name)
        return np.ascontiguousarray(Y.T)

    def _numbers(self, table: Table, name: str) -> Floats:
        values = table.numbers(name)
        if self.counts and isinstance(table.columns[name], Text):
            words = table.words(name)
            cover = np.array([codes.COVER.get(folded(word), np.nan) for word in words.levels])
            return np.fmax(values, cover[words.codes])
        return values

    def _labels(self, table: Table, name: str) -> np.ndarray:
        values, column = table.numbers(name), table.columns[name]
        if np.isinf(values).any():
            place = table.place(name, np.isinf(values).argmax())
            raise InputError(f"{place}: an infinity is not a response; correct it or empty it")
        if self.positive:
            is_yes = np.isin(values, [number(value) for value in self.positive])
        elif self.negative:
            is_yes = ~np.isin(values, [number(value) for value in self.negative])
            is_yes &= self.threshold is None or values > self.threshold
        else:
            is_yes = values > (self.threshold or 0)
        is_word = np.isnan(values)
        labels = 2 * is_yes.view(np.int8) - 1
        if isinstance(column, Text):
            words = column[is_word]
            of_word = [self._word_label(word, table, name) for word in words.levels]
            labels[is_word] = np.array(of_word, int)[words.codes]
        else:
            labels[is_word] = 0
            if self.blank == "absent":
                labels[np.isnan(column)] = -1
        return labels

    def _word_label(self, word: str, table: Table, name: str) -> int:
        if not word:
            return -(self.blank == "absent")
        if value_key(word) in map(value_key, self.positive):
            return 1
        if value_key(word) in self.negative and not self.positive:
            return -1
        if table.is_missing(word):
            return 0
        if self.positive:
            return -1
        if self.threshold is None and (
            self.negative or (self.counts and folded(word) in codes.COVER)
        ):
            return 1
        if is_answer(word):
            return 1 if folded(word) in YES else -1
        place = table.place(name, table.text(name).where(word.__eq__).argmax())
        positive = "--positive VALUE to say what counts as yes, " * (self.threshold is None)
        raise InputError(
            f"{place}: '{word}' is neither yes nor no. Give --negative '{word}' if it means no, "
            f"{positive}--na '{word}' if it marks a missing value, or --id or --drop '{name}' if "
            "the column is not a response"
        )

    def _require_both_classes(
        self, table: Table, names: Sequence[str], Y: Labels, reading: Reading
    ) -> None:
        if not Y.any():
            raise InputError(f"{table.source}: no response is observed; every cell is missing")
        if self.positive and Y.max() < 1:
            raise InputError(
                f"{table.source}: no response is {listed(self.positive)}, the value of --positive; "
                f"the values are {listed(distinct_values(table, names))}"
            )
        if Y.min() < 0:
            return
        remedies = [
            f"--negative '{mark}' in place of --na if that means no" for mark in self.na[:1]
        ]
        if reading.blank is None and (reading.long or not Y.all()):
            cell = "a pair that is not listed" if reading.long else "an empty cell"
            remedies.append(f"--blank absent if {cell} means no")
        if not reading.states_coding:
            remedies += [
                "--positive VALUE to say which value is yes",
                "--threshold T to split them",
            ]
        raise InputError(
            f'{table.source}: no response is a "no", which leaves one class; the values are '
            f"{listed(distinct_values(table, names))}. "
            + (f"Give {', or '.join(remedies)}" if remedies else "Let fewer of them count as yes")
        )


def _values_besides(table: Table, names: Sequence[str], named: Sequence[str]) -> list[str]:
    others = sorted({*map(value_key, distinct_values(table, names))} - {*map(value_key, named)})
    is_code = [value for value in others if abs(number(value)) in codes.CODES]
    if is_code and 1 < len(others) <= _MOST_NEGATIVE:
        raise codes.code_error(
            table, names, number(is_code[0]), "--threshold T alone, to split the values"
        )
    return others


def _marks(table: Table, names: Sequence[str]) -> tuple[str, ...]:
    plain = replace(table, na=())
    return tuple(
        mark
        for mark in table.na
        if not is_number(mark) or any(number(mark) in plain.numbers(name) for name in names)
    )
