"""Start each converted model once in a test process, however many tests load it."""

from functools import cache
from threading import Lock

from cachetools import LRUCache, cached
from xxhash import xxh3_128_digest

from scenecap.runtime.sessions import start_session
from scenecap.runtime.threads import thread_count


@cache
def _started(path, threads):
    """A vision encoder also runs only once on the same pixels. Sessions keep no other state."""
    session = start_session(path, threads)
    if [own.name for own in session.get_inputs()] == ["pixels"]:
        remembering = cached(LRUCache(64), lambda _, feed: xxh3_128_digest(feed["pixels"]), Lock())
        session.run = remembering(session.run)
    return session


def start_shared(folder, path, threads):
    """As `start_session`, which still serves the graphs outside `folder`."""
    if not path.resolve().is_relative_to(folder.resolve()):
        return start_session(path, threads)
    return _started(path.resolve(), threads or thread_count())
