"""Progress on standard error: a bar in a terminal, a line now and then in a log."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

log = logging.getLogger(__name__)
T = TypeVar("T")
_LOG_EVERY = 30


def progress(items: Iterable[T], total: int, what: str) -> Iterator[T]:
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import MofNCompleteColumn, Progress

        # Rich would otherwise send what is printed to standard output through its own stream.
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            yield from bar.track(items, total, description=escape(what))
        return
    reported, before = time.monotonic(), 0
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - reported > _LOG_EVERY:
            # The pace since the last line: a resumed job begins with items that cost nothing.
            left = timedelta(seconds=round((now - reported) / (done - before) * (total - done)))
            log.info("%s: %d of %d, %s left", what, done, total, left)
            reported, before = now, done
