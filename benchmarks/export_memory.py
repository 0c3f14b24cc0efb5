"""The peak memory of `export` to CSV, and of `ground --captions` until its model loads.

    python benchmarks/export_memory.py [--records 100000]

The records are copies of a stored one, of 7 kB, each under a photo name of its own. Linux only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

STORED = Path(__file__).parents[1] / "tests/released/stored/finished.jsonl"
READ_CAPTIONS = """
from pathlib import Path
from scenecap.cli.folder_run import list_photos
from scenecap.cli.ground import _given
_given(Path("records.jsonl"), ["photos"], list_photos(["photos"]))
"""


def measure(name: str, arguments: list[str], folder: str) -> None:
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{name}: {usage.ru_maxrss * 1024 / 1e6:.0f} MB, {seconds:.0f} CPU seconds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    count, record = parser.parse_args().records, json.loads(STORED.read_bytes().splitlines()[0])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "photos").mkdir()
        rest = json.dumps({name: record[name] for name in record if name != "path"})[1:]
        with Path(folder, "records.jsonl").open("w") as file:
            for number in range(count):
                Path(folder, path := f"photos/{number:07d}.jpg").touch()
                file.write(f'{{"path": "{path}", {rest}\n')
        measure("export", ["-m", "scenecap", "export", "records.jsonl", "--out", "a.csv"], folder)
        measure("ground --captions", ["-c", READ_CAPTIONS], folder)


if __name__ == "__main__":
    main()
