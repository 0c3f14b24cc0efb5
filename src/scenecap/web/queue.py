"""A bounded queue in front of the model, which does one thing at a time."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from fastapi import HTTPException, Request

T = TypeVar("T")


class Queue:
    """Runs the model's jobs in turn. Only the event loop uses it, and stays free meanwhile."""

    def __init__(self, length: int) -> None:
        self.length, self.taken = length, 0
        self._turn = asyncio.Lock()
        # Always the same thread: each new one would grow a heap of its own.
        self._thread = ThreadPoolExecutor(1, "scenecap-model")
        self._side_thread = ThreadPoolExecutor(1, "scenecap-check")

    @contextmanager
    def place(self) -> Iterator[None]:
        if self.taken >= self.length:
            message = f"the queue is at its limit of {self.length} requests; try again shortly"
            raise HTTPException(503, message, {"Retry-After": "2"})
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1

    async def run_ahead(self, check: Callable[[], None]) -> None:
        """Run a short job that needs no model at once, so that a refusal does not wait its turn."""
        await asyncio.wrap_future(self._side_thread.submit(check))

    async def run(self, request: Request, job: Callable[[], T]) -> T:
        async with self._turn:
            # The page drops a question as soon as it has a newer one.
            if await request.is_disconnected():
                raise HTTPException(408, "the client stopped waiting")
            return await asyncio.wrap_future(self._thread.submit(job))
