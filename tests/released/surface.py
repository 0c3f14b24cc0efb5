"""Describe what programs can call, in a form that is stored for the release and compared with."""

import inspect
import pkgutil
from enum import EnumType
from typing import get_args

import typer

from scenecap.cli.app import app


def _choices(kind):
    values = [member.value for member in kind] if isinstance(kind, EnumType) else get_args(kind)
    return [value for value in values if isinstance(value, str)]


def described_commands():
    """Each command's options by flag, and its arguments by position."""
    program = typer.main.get_command(app)
    commands = {}
    for name, command in {"": program, **program.commands}.items():
        entries = commands[f"scenecap {name}".strip()] = {}
        for number, option in enumerate(command.params):
            named = option.param_type_name == "option"
            position = sum(p.param_type_name == "argument" for p in command.params[:number])
            for flag in option.opts if named else [f"argument {position + 1}"]:
                entries[flag] = {
                    "switch": named and option.is_flag,
                    "many": option.multiple or option.nargs == -1,
                    "required": option.required,
                    "default": None if option.default is None else str(option.default),
                    "choices": _choices(option.type_descriptor.annotation),
                    "range": [option.min, option.max],
                }
    return commands


def described_routes(openapi):
    """Each route's parameters, and the statuses that it answers with."""
    return {
        f"{method.upper()} {path}": {
            "parameters": {
                f"{one['in']} {one['name']}": one.get("required", False)
                for one in route.get("parameters", ())
            },
            "statuses": sorted(route["responses"]),
        }
        for path, methods in openapi["paths"].items()
        for method, route in methods.items()
    }


def _default(value):
    plain = value is None or isinstance(value, bool | int | float | str | tuple)
    return repr(value) if plain else "..."


def described_parameters(path):
    """Such as ["photo", "n=5", "*seed=0"], where a star marks one that is keyword-only."""
    return [
        "*" * (one.kind is one.KEYWORD_ONLY)
        + one.name
        + ("" if one.default is one.empty else f"={_default(one.default)}")
        for one in inspect.signature(pkgutil.resolve_name(path)).parameters.values()
    ]


def public_members(kind):
    names = {*dir(kind), *getattr(kind, "__dataclass_fields__", ())}
    return sorted(name for name in names if not name.startswith("_"))
