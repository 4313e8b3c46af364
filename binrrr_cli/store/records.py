"""The notation of the schema, and the walk between objects and what a file holds of them.

    int, float, bool, text   one value             plain      any JSON value
    float[p, q], int[k]      an array              NAME       the record of that name
    T?   T or nothing        T*   a list of T      A|B        one of those records

Only the fields that a record lists are written. A dimension has one size within its record, and
`q`, the number of responses, has one size in the whole file.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from binrrr_cli.core.errors import InputError

Records = Mapping[str, Mapping[str, str]]  # each record's fields, and the type of each

_SCALARS: dict[str, type] = {"int": int, "float": float, "bool": bool, "text": str}
_KIND = "kind"  # the key that says which of several records one is


@dataclass(frozen=True)
class Codec:
    records: Records
    class_of: Callable[[str], type]  # what a record becomes; it takes the fields by name
    _responses: dict[str, int] = field(default_factory=dict)

    def pack(self, value: Any, kind: str) -> Any:
        """As dicts, lists, plain values and arrays."""
        if kind.endswith("?"):
            return None if value is None else self.pack(value, kind[:-1])
        if kind.endswith("*"):
            return [self.pack(each, kind[:-1]) for each in value]
        if "|" in kind:
            name = self._name_of(value, kind.split("|"))
            return {_KIND: name, **self.pack(value, name)}
        if kind in self.records:
            return {
                key: self.pack(getattr(value, key), of) for key, of in self.records[kind].items()
            }
        if kind == "float" and not math.isfinite(value):
            return str(float(value))  # JSON has no number for it
        if kind in _SCALARS:
            return _SCALARS[kind](value)
        return _plain(value) if kind == "plain" else np.asarray(value)

    def unpack(self, state: Any, kind: str, sizes: dict[str, int] | None = None) -> Any:
        """The objects. A ValueError says where the state departs from the schema."""
        if kind.endswith("?"):
            return None if state is None else self.unpack(state, kind[:-1], sizes)
        if kind.endswith("*"):
            return tuple(self.unpack(each, kind[:-1], sizes) for each in state or ())
        if "|" in kind:
            if state[_KIND] not in kind.split("|"):
                raise ValueError(f"it holds an unknown part, '{state[_KIND]}'")
            return self.unpack(state, state[_KIND])
        if kind in self.records:
            fields, sizes = self.records[kind], {}
            values = {key: self.unpack(state.get(key), of, sizes) for key, of in fields.items()}
            return self.class_of(kind)(**values)
        if state is None and kind != "bool":
            raise ValueError(f"it lacks a value of the type {kind}")
        if kind in _SCALARS:
            return _SCALARS[kind](state)
        return (
            _from_plain(state)
            if kind == "plain"
            else self._checked(state, kind, {} if sizes is None else sizes)
        )

    def _name_of(self, value: Any, names: list[str]) -> str:
        for name in names:
            if self.class_of(name) is type(value):
                return name
        raise InputError(
            f"a model file cannot hold a {type(value).__name__}; "
            "this method serves only in `evaluate`"
        )

    def _checked(self, array: np.ndarray, kind: str, sizes: dict[str, int]) -> np.ndarray:
        number, _, shape = kind.rstrip("]").partition("[")
        names = shape.split(", ")
        agrees = (
            array.ndim == len(names) and array.dtype.kind in {"float": "f", "int": "iu"}[number]
        )
        for name, size in zip(names, array.shape, strict=False):
            known = self._responses if name == "q" else sizes
            agrees &= size == (int(name) if name.isdecimal() else known.setdefault(name, size))
        if not agrees:
            raise ValueError(
                f"its parts do not agree: {array.dtype}{list(array.shape)} is no {kind}"
            )
        return array


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    value = value.item() if isinstance(value, np.generic) else value
    is_finite = not isinstance(value, float) or math.isfinite(value)
    return value if is_finite else {_KIND: "float", "value": str(value)}


def _from_plain(state: Any) -> Any:
    if not isinstance(state, dict):
        return state
    if state.get(_KIND) == "float":
        return float(state["value"])
    return {key: _from_plain(each) for key, each in state.items()}
