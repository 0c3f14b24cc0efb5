"""Optional dependencies."""

from importlib.util import find_spec

from scenecap.errors import ScenecapError


def require(extra: str, purpose: str, *modules: str) -> None:
    """Name the install command of an extra if any of its modules is missing."""
    if any(find_spec(module) is None for module in modules):
        raise ScenecapError(f"{purpose} needs the {extra} extra: pip install 'scenecap[{extra}]'")
