"""Frozen configuration dataclasses from parsed JSON or TOML, checked against their annotations."""

import json
import reprlib
from typing import Annotated, Any, TypeVar, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError

from scenecap.errors import quoted

T = TypeVar("T")
Share = Annotated[float, Field(ge=0, le=1)]


def from_mapping(kind: type[T], values: Any) -> T:
    """Raises ValueError for a name or a value that the dataclass has no place for."""
    try:
        # As JSON, since strict validation would otherwise take a dataclass but no table.
        text = json.dumps(values, default=str)
        return TypeAdapter(kind).validate_json(text, strict=True, extra="forbid")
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


def _names(kind: type, place: tuple[int | str, ...]) -> str:
    """The settings' names in the table that holds `place`."""
    for table in place[:-1]:
        kind = get_type_hints(kind)[str(table)]
    return ", ".join(get_type_hints(kind))
