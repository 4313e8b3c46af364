"""Values that a user typed, checked against a typed class."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from binrrr_cli.core.errors import InputError

T = TypeVar("T")


def validated(kind: type[T], values: Mapping[str, Any], source: str) -> T:
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        lines = [
            f"{source}: {'.'.join(map(str, fault['loc'])) or 'settings'}: {fault['msg']}"
            for fault in error.errors()
        ]
        raise InputError("\n".join(lines)) from None
