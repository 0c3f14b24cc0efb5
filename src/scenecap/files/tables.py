"""The JSON tables, plain or .xz, that come with scenecap. The programs in scripts/ derive them."""

import json
import lzma
from functools import cache
from pathlib import Path
from typing import Any

from scenecap.errors import check_version

FORMAT_VERSION = 1


@cache
def load_table(path: Path) -> dict[str, Any]:
    data = path.read_bytes()
    table = json.loads(lzma.decompress(data) if path.suffix == ".xz" else data)
    check_version(table.pop("format_version"), FORMAT_VERSION, path)
    return table


def save_table(path: Path, table: dict[str, Any]) -> None:
    data = json.dumps({"format_version": FORMAT_VERSION, **table}, separators=(",", ":")).encode()
    path.write_bytes(lzma.compress(data) if path.suffix == ".xz" else data)
