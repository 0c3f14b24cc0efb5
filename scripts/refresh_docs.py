"""Rerun the commands in the manual's `console` blocks, and put in what they print now.

    python -m scripts.refresh_docs [PAGE...]

Each block runs in a new folder with a copy of examples/. Needs Bash, ExifTool and every extra.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
_BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```)", re.M | re.S)
_PASSING = re.compile(r"(Downloading|Converting) .*\n|.*: \d+ of \d+, .* left\n|\[\d{4}-.*\n")
"""Lines that only a first run or a slow one prints, and Ray's log."""


def rerun(block: re.Match[str]) -> str:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment, lines = os.environ | {"PATH": path, "HF_HUB_DISABLE_PROGRESS_BARS": "1"}, []
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "examples", Path(folder, "examples"))
        for command in re.findall(r"^\$ (.*)", block[0], re.M):
            done = subprocess.run(
                ["bash", "-c", f"({command}) 2>&1"],
                cwd=folder,
                env=environment,
                capture_output=True,
                text=True,
            )
            if "Traceback" in done.stdout:
                sys.exit(f"$ {command}\n{done.stdout}")
            lines += [f"$ {command}\n", _PASSING.sub("", done.stdout)]
            print(*lines[-2:], sep="", end="", flush=True)
    return "".join(lines)


def main() -> None:
    for page in map(Path, sys.argv[1:] or [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]):
        page.write_text(_BLOCK.sub(rerun, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
