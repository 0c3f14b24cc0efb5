"""The `scenecap` program. Commands import what they need when they run, so `--help` is quick."""

import atexit
import gc
import logging
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from scenecap.cli.batch import batch
from scenecap.cli.caption import caption
from scenecap.cli.evaluate import evaluate
from scenecap.cli.export import export
from scenecap.cli.graph import graph
from scenecap.cli.ground import ground
from scenecap.cli.serve import serve
from scenecap.cli.train import train
from scenecap.errors import ScenecapError, one_line

_YOUNG_OBJECTS = 50_000

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (caption, ground, graph, export, serve, batch, train, evaluate):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"scenecap {version('scenecap')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Several captions for a photo, each about one part of the scene, each noun with its box."""


class _OneLine(logging.Formatter):
    """Notices hold users' names and words, which must not steer the terminal or forge a line."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return one_line(record.message)


def main() -> None:
    notices, handler = logging.getLogger("scenecap"), logging.StreamHandler()
    handler.setFormatter(_OneLine())
    notices.addHandler(handler)
    notices.setLevel(logging.INFO)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Importing PyTorch makes a million objects that last, and searching them for garbage is slow.
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)
    try:
        app(prog_name="scenecap")
    except ScenecapError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(one_line(f"error: {error.filename or 'cannot write'}: {error.strerror or error}"))
