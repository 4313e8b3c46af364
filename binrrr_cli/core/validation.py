"""Values that a user typed, checked against a typed class."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from binrrr_cli.core.errors import InputError


def validated[T](kind: type[T], values: Mapping[str, Any], source: str) -> T:
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        lines = [f"{source}: {_describe(fault)}" for fault in error.errors()[:5]]
        raise InputError("\n".join(lines)) from None


def _describe(fault: Mapping[str, Any]) -> str:
    place = ".".join(map(str, fault["loc"]))
    text = f"{place}: " * bool(place) + fault["msg"].removeprefix("Value error, ")
    if fault["type"] in ("value_error", "missing"):
        return text
    return f"{text}, not {fault['input']!r:.40}"
