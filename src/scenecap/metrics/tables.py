"""The tables in `data/`, all written by `scripts/derive_metric_tables.py`."""

import json
import lzma
from functools import cache
from pathlib import Path
from typing import Any

from scenecap.errors import check_version

FOLDER = Path(__file__).parent / "data"
FORMAT_VERSION = 1


@cache
def load_table(name: str) -> dict[str, Any]:
    path = FOLDER / name
    data = path.read_bytes()
    table: dict[str, Any] = json.loads(lzma.decompress(data) if path.suffix == ".xz" else data)
    check_version(table["format_version"], FORMAT_VERSION, path)
    return table
