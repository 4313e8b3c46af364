"""The types of a config's values."""

from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    model_validator,
)


class Checked(BaseModel):
    """A part of a config, which takes no unknown key, NaN or infinity."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_the_allowed_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and cls.model_config["extra"] == "forbid":
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key '{key}'; allowed: {', '.join(cls.model_fields)}")
        return values


def as_json(settings: Any) -> dict[str, Any]:
    """The fields of a dataclass, for the manifest."""
    values: dict[str, Any] = TypeAdapter(object).dump_python(
        settings or {}, mode="json", fallback=lambda _: None
    )
    return values


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _distinct[T](values: list[T]) -> list[T]:
    if not values:
        raise ValueError("give at least one value")
    seen = set()
    for value in values:
        if (name := str(getattr(value, "label", value))) in seen:
            remedy = "give each a label of its own" if hasattr(value, "label") else "keep one"
            raise ValueError(f"{name} is listed twice; {remedy}")
        seen.add(name)
    return values


def _printable(label: str) -> str:
    if not label.strip() or not label.isprintable():
        raise ValueError("a label is one line of visible text")
    return label


# One value, or a list.
type Many[T] = Annotated[list[T], BeforeValidator(_as_list), AfterValidator(_distinct)]
Count = Annotated[int, Field(ge=1, lt=2**63)]
Natural = Annotated[int, Field(ge=0, lt=2**63)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
Label = Annotated[str, Field(max_length=100), AfterValidator(_printable)]
