"""Frozen configuration dataclasses from parsed JSON or TOML."""

import json
import reprlib
from typing import Any, TypeVar, get_type_hints

from pydantic import TypeAdapter, ValidationError

from scenecap.errors import quoted

T = TypeVar("T")


def require_positive(settings: object, *names: str) -> None:
    for name in names:
        if not getattr(settings, name) > 0:
            raise ValueError(f"{name} must be above 0")


def from_mapping(kind: type[T], values: Any) -> T:
    """Raises ValueError for a name or a value that the dataclass has no place for."""
    try:
        # As JSON, since strict validation would otherwise take a dataclass but no table.
        text = json.dumps(values, default=str)
        settings = TypeAdapter(kind).validate_json(text, strict=True, extra="forbid")
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"]))
        if fault["type"] == "value_error":
            raise fault["ctx"]["error"] from None
        if fault["type"] in ("unexpected_keyword_argument", "extra_forbidden"):
            raise ValueError(
                f"unknown setting {quoted(name)}; known: {_names(kind, fault['loc'])}"
            ) from None
        wanted = fault["msg"].removeprefix("Input ")
        raise ValueError(
            f"{name or 'it'} is {reprlib.repr(fault['input'])}, but {wanted}"
        ) from None
    _refuse_negatives(values)
    return settings


def _names(kind: type, place: tuple[int | str, ...]) -> str:
    """Those of the table that `place` is in."""
    for table in place[:-1]:
        kind = get_type_hints(kind)[str(table)]
    return ", ".join(get_type_hints(kind))


def _refuse_negatives(values: dict[str, Any]) -> None:
    for name, value in values.items():
        if isinstance(value, dict):
            _refuse_negatives(value)
        elif isinstance(value, int | float) and value < 0:
            raise ValueError(f"{name} is negative")
