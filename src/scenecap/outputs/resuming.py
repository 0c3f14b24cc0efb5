"""Going on with a JSON Lines file after a kill, Ctrl-C or a full disk."""

import json
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scenecap.errors import DataError
from scenecap.files.writing import absolute, replacing

log = logging.getLogger(__name__)
FORMAT_VERSION = 1


def _settings_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.settings")


def start_run(out: Path, settings: Mapping[str, Any]) -> None:
    """Note beside an empty `out` what its records are made with."""
    with replacing(_settings_path(out)) as scratch:
        noted = {"format_version": FORMAT_VERSION, "folder": str(Path.cwd()), "settings": settings}
        scratch.write_text(json.dumps(noted, indent=1) + "\n", "utf-8")


@dataclass
class Earlier:
    """What a file already holds."""

    paths: set[str] = field(default_factory=set)
    failures: int = 0

    def __contains__(self, path: str) -> bool:
        return str(absolute(path)) in self.paths


def _check_settings(out: Path, settings: Mapping[str, Any]) -> str:
    """Returns the folder that the run was started in."""
    path = _settings_path(out)
    try:
        noted = json.loads(path.read_bytes())
        if noted["format_version"] != FORMAT_VERSION:
            raise DataError(f"{path}: written by a newer scenecap; upgrade to resume it")
        earlier, folder = dict(noted["settings"]), str(noted["folder"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"{out}: cannot be resumed, as {path} is missing or damaged") from error
    now = json.loads(json.dumps(settings))
    if changed := [name for name, value in earlier.items() if now.get(name) != value]:
        raise DataError(f"{out}: was made with another {', '.join(changed)}; choose another --out")
    return folder


def begin_run(out: Path, settings: Mapping[str, Any], resume: bool, base: Path | None) -> Earlier:
    """Resume an open file, or empty it and start. A device such as /dev/null needs neither."""
    if out.is_file():
        if resume and out.stat().st_size:
            return resume_run(out, settings, base)
        os.truncate(out, 0)  # First, so that no kill can leave old records with new settings.
        start_run(out, settings)
    return Earlier()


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
