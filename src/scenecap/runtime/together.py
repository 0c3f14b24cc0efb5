"""Work on several photos at once: threads that run ahead, and whose model calls form batches."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def ahead(
    work: Callable[[T], R], items: Iterable[T], threads: int
) -> Generator[tuple[T, Future[R]], None, None]:
    """Each item with its work, in order. Only a few are taken before they are asked for."""
    pool, waiting = ThreadPoolExecutor(threads), deque[tuple[T, Future[R]]]()
    try:
        for item in items:
            waiting.append((item, pool.submit(work, item)))
            if len(waiting) > threads + 1:
                yield waiting.popleft()
        yield from waiting
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Batched(Generic[T, R]):
    """A function of a batch, called with one item. Calls that come while it runs form the next."""

    def __init__(self, work: Callable[[list[T]], Sequence[R]]) -> None:
        self._work, self._turn = work, threading.Lock()
        self._waiting = deque[tuple[T, Future[R]]]()

    def __call__(self, item: T) -> R:
        own = Future[R]()
        self._waiting.append((item, own))
        with self._turn:
            if not own.done():
                batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
                try:
                    results = self._work([item for item, _ in batch])
                except BaseException as error:  # Each caller raises it, and none waits for ever.
                    for _, future in batch:
                        future.set_exception(error)
                else:
                    for (_, future), result in zip(batch, results, strict=True):
                        future.set_result(result)
        return own.result()
