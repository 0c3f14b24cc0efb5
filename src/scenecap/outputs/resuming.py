"""Going on with a JSON Lines file after a kill, Ctrl-C or a full disk."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scenecap.errors import DataError
from scenecap.files.writing import absolute, replacing

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
_LATER_SETTINGS = {"detail": False, "prefix": ""}
"""How a run was made if it began before these settings existed."""


def settings_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.settings")


def start_run(out: Path, settings: Mapping[str, Any] | None) -> None:
    """Note beside an empty `out` what its records are made with; None if it cannot be resumed."""
    if settings is None:
        if noted_model(settings_path(out)):  # Of the results that were there before.
            settings_path(out).unlink()
        return
    with replacing(settings_path(out)) as scratch:
        noted = {"format_version": FORMAT_VERSION, "folder": str(Path.cwd()), "settings": settings}
        scratch.write_text(json.dumps(noted, indent=1) + "\n", "utf-8")


def noted_model(notes: Path) -> str | None:
    """The model's digest in a run's settings or a batch's plan, if that can be read."""
    try:
        return str(json.loads(notes.read_bytes())["settings"]["model"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def check_same_settings(earlier: Mapping[str, Any], now: Mapping[str, Any], out: Path) -> None:
    before, now = _LATER_SETTINGS | dict(earlier), _LATER_SETTINGS | json.loads(json.dumps(now))
    if changed := [name for name, value in before.items() if now.get(name) != value]:
        raise DataError(f"{out}: was made with another {', '.join(changed)}; choose another --out")


@dataclass
class Earlier:
    """What a file already holds."""

    paths: set[str] = field(default_factory=set)
    failures: int = 0

    def __contains__(self, path: str) -> bool:
        return str(absolute(path)) in self.paths


def _check_settings(out: Path, settings: Mapping[str, Any]) -> str:
    """Returns the folder that the run was started in."""
    path = settings_path(out)
    try:
        noted = json.loads(path.read_bytes())
        if noted["format_version"] != FORMAT_VERSION:
            raise DataError(f"{path}: written by a newer scenecap; upgrade to resume it")
        earlier, folder = dict(noted["settings"]), str(noted["folder"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"{out}: cannot be resumed, as {path} is missing or damaged") from error
    check_same_settings(earlier, settings, out)
    return folder


def resume_run(out: Path, settings: Mapping[str, Any], base: Path | None = None) -> Earlier:
    """Check a file that has records, and cut off a torn last line so that more can be appended.

    With a `base`, it is a metadata file, whose names are relative to that folder.
    """
    folder, earlier, whole = _check_settings(out, settings), Earlier(), 0
    with out.open("r+b") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):
                break
            try:
                record = json.loads(line)
                path = absolute(base / record["file_name"]) if base else record["path"]
                if not Path(path).is_absolute() and folder != str(Path.cwd()):
                    raise DataError(f"{out}: its paths are relative to {folder}; resume it there")
            except (ValueError, KeyError, TypeError) as error:
                raise DataError(f"{out}: line {number} is not a scenecap record") from error
            earlier.paths.add(str(absolute(path)))
            earlier.failures += "error" in record
            whole += len(line)
        file.truncate(whole)
    log.info("%s already has %d photos, %d failed", out, len(earlier.paths), earlier.failures)
    return earlier
