"""Going on with a JSON Lines file after a kill, Ctrl-C, a full disk or a drive that went away."""

import json
import logging
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from scenecap.errors import DataError
from scenecap.files.versioned import read_settings, write_settings
from scenecap.files.writing import absolute, rewriting, sync

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
_LATER_SETTINGS = {
    "detail": False, "prefix": "", "writer": None, "prompt": "", "subject": None, "read_text": False
}  # fmt: skip
"""How a run was made if it began before these settings existed."""


def settings_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.settings")


def write_notes(
    path: Path, settings: Mapping[str, Any], stamps: Mapping[str, str], **more: Any
) -> None:
    """Note what a run's records are made with, and from which state of each photo."""
    notes = {"folder": str(Path.cwd()), "settings": settings, "stamps": stamps, **more}
    write_settings(path, notes, FORMAT_VERSION)


def read_notes(path: Path, settings: Mapping[str, Any], out: Path) -> dict[str, Any]:
    """What `write_notes` wrote for the run in `out`, if that has the same `settings`."""
    notes = read_settings(path, FORMAT_VERSION, error=DataError)
    try:
        before = _LATER_SETTINGS | dict(notes["settings"])
        notes |= {"folder": str(notes["folder"]), "stamps": dict(notes.get("stamps", {}))}
    except (ValueError, KeyError, TypeError) as error:
        raise DataError(f"{path}: damaged") from error
    now = _LATER_SETTINGS | json.loads(json.dumps(settings))
    if changed := [name for name, value in before.items() if now.get(name) != value]:
        raise DataError(f"{out}: was made with another {', '.join(changed)}; choose another --out")
    return notes


def noted_model(notes: Path) -> str | None:
    """The model's digest in a run's settings or a batch's plan, if that can be read."""
    try:
        return str(json.loads(notes.read_bytes())["settings"]["model"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def changed_photos(before: Mapping[str, str], now: Mapping[str, str]) -> set[str]:
    """The photos whose stamps differ. One that is missing now keeps its record."""
    return {path for path, stamp in now.items() if before.get(path, stamp) != stamp}


def start_run(out: Path, settings: Mapping[str, Any] | None, stamps: Mapping[str, str]) -> None:
    """Write the notes beside an empty `out`. `settings` is None if it cannot be resumed."""
    if settings is not None:
        write_notes(settings_path(out), settings, stamps)
    elif noted_model(settings_path(out)):  # Of the results that were there before.
        settings_path(out).unlink()


def resume_run(
    out: Path, settings: Mapping[str, Any], stamps: Mapping[str, str], base: Path | None = None
) -> set[str]:
    """Leave in `out` only the records that still hold, and return their photos' absolute paths.

    Failures, torn lines and the records of changed photos go, so that those are done again.
    With a `base`, it is a metadata file, whose names are relative to that folder.
    """
    if not settings_path(out).exists():
        raise DataError(f"{out}: cannot be resumed, as {settings_path(out)} is missing")
    notes = read_notes(settings_path(out), settings, out)
    changed = changed_photos(notes["stamps"], stamps)
    done, dropped, outdated, line = set[str](), set[int](), set[int](), b""
    with out.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                record = json.loads(line)
                path = absolute(base / record["file_name"]) if base else record["path"]
                if not Path(path).is_absolute() and notes["folder"] != str(Path.cwd()):
                    raise DataError(
                        f"{out}: its paths are relative to {notes['folder']}; resume it there"
                    )
            except (ValueError, KeyError, TypeError) as error:
                # A power cut leaves zero bytes in place of what had not reached the disk.
                if line.strip() and line.endswith(b"\n") and b"\0" not in line:
                    raise DataError(f"{out}: line {number} is not a scenecap record") from error
                dropped.add(number)
                continue
            if "error" in record:
                dropped.add(number)
            elif (photo := str(absolute(path))) in changed:
                outdated.add(number)
            else:
                done.add(photo)
    if dropped or outdated or not line.endswith(b"\n"):
        _remove_lines(out, dropped, outdated)
    # Only now, or a kill could leave an old record with its photo's new stamp.
    write_settings(
        settings_path(out), notes | {"stamps": notes["stamps"] | dict(stamps)}, FORMAT_VERSION
    )
    log.info("%s already has %d photos", out, len(done))
    return done


def _remove_lines(out: Path, dropped: Collection[int], outdated: Collection[int]) -> None:
    """Outdated records are set aside and not deleted, as someone may have corrected them."""
    aside = out.with_name(f"{out.name}.replaced") if outdated else Path(os.devnull)
    with rewriting(out) as scratch:
        with out.open("rb") as old, scratch.open("wb") as new, aside.open("ab") as replaced:
            for number, line in enumerate(old, 1):
                if number not in dropped:
                    (replaced if number in outdated else new).write(line.rstrip(b"\n") + b"\n")
        sync(scratch)
    if outdated:
        log.warning("%d changed and will be done again; old records: %s", len(outdated), aside)
