"""Errors that a user can cause and mend. Front ends print them without a traceback."""

import re
from importlib.util import find_spec

# Control characters, line separators, marks that reorder text, and bytes that were not UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_QUOTE = 80
_LONGEST_MESSAGE = 1200


def printable(text: str) -> str:
    """Escape what a terminal would act on rather than show."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, longest: int = _LONGEST_MESSAGE) -> str:
    """Printable, and cut in the middle: a message starts with its file and ends with the cause."""
    text, end = printable(text), (longest - 3) // 2
    return text if len(text) <= longest else f"{text[:end]}...{text[-end:]}"


def quoted(value: object) -> str:
    """At most a line of what a user gave, for a message."""
    return one_line(repr(value), _LONGEST_QUOTE)


class ScenecapError(Exception):
    """Base of every error whose message is written for the user."""

    def __str__(self) -> str:
        return one_line(super().__str__())


class PhotoError(ScenecapError):
    """A photo cannot be read."""


class RegionError(ScenecapError, ValueError):
    """A region is malformed or lies outside its photo."""


class ModelError(ScenecapError):
    """A checkpoint, the detector or a device cannot be used."""


class DataError(ScenecapError):
    """A dataset, a predictions file or a cache cannot be used."""


class UnavailableError(ScenecapError):
    """A drive or a server is out of reach for now.

    No photo is at fault, so a run stops, marks none as failed, and can be resumed.
    """


def check_version(
    found: object, known: int, name: object = None, error: type[Exception] = DataError
) -> None:
    """Raise `error` unless a stored `format_version` is `known`, or None as it was not noted."""
    if found not in (None, known, str(known)):
        raise error(
            f"{name}: " * (name is not None)
            + f"format {quoted(found)} needs a newer scenecap; this one reads up to {known}"
        )


def require(extra: str, purpose: str, *modules: str) -> None:
    """Name the install command of an extra if any of its modules is missing."""
    if any(find_spec(module) is None for module in modules):
        raise ScenecapError(f"{purpose} needs the {extra} extra: pip install 'scenecap[{extra}]'")
