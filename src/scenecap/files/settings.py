"""Frozen configuration dataclasses from parsed JSON or TOML."""

from dataclasses import is_dataclass
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")


def require_positive(settings: object, *names: str) -> None:
    for name in names:
        if not getattr(settings, name) > 0:
            raise ValueError(f"{name} must be above 0")


def from_mapping(kind: type[T], values: Any) -> T:
    """Raises ValueError for a name or a value that the dataclass has no place for."""
    if not isinstance(values, dict):
        raise ValueError(f"expected a table of settings, not {values!r}")
    hints, fields = get_type_hints(kind), {}
    for name, value in values.items():
        if (hint := hints.get(name)) is None:
            raise ValueError(f"unknown setting {name!r}; known: {', '.join(hints)}")
        if isinstance(hint, type) and is_dataclass(hint):
            value = from_mapping(hint, value)
        elif get_origin(hint) is Literal:
            if value not in get_args(hint):
                raise ValueError(f"{name} is {value!r}, not one of {get_args(hint)}")
        elif type(value) is not hint and (type(value), hint) != (int, float):
            raise ValueError(f"{name} is {value!r}, not of type {hint.__name__}")
        elif value < 0:
            raise ValueError(f"{name} is negative")
        fields[name] = value
    return kind(**fields)
