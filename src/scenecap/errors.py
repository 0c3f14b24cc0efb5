"""Errors that a user can cause and mend. Front ends print them without a traceback."""

from importlib.util import find_spec


class ScenecapError(Exception):
    """Base of every error whose message is written for the user."""


class PhotoError(ScenecapError):
    """A photo cannot be read."""


class RegionError(ScenecapError, ValueError):
    """A region is malformed or lies outside its photo."""


class ModelError(ScenecapError):
    """A checkpoint, the detector or a device cannot be used."""


class DataError(ScenecapError):
    """A dataset, a predictions file or a cache cannot be used."""


def require(extra: str, purpose: str, *modules: str) -> None:
    """Name the install command of an extra if any of its modules is missing."""
    if any(find_spec(module) is None for module in modules):
        raise ScenecapError(f"{purpose} needs the {extra} extra: pip install 'scenecap[{extra}]'")
