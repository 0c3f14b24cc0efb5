"""`scenecap serve` as a child process on a free loopback port."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread


@contextmanager
def running_server(model: str = "fast") -> Iterator[tuple[str, int]]:
    """Its URL and process id."""
    command = [sys.executable, "-m", "scenecap", "serve", "--port", "0", "--model", model]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        # Or a full pipe would stop the server.
        relay = Thread(target=sys.stderr.writelines, args=(server.stderr,))
        try:
            for line in server.stderr or ():
                if found := re.match(r"Open (http://\S+)", line):
                    break
                sys.stderr.write(line)
            else:
                raise RuntimeError("scenecap serve did not start")
            relay.start()
            yield found[1], server.pid
        finally:
            server.terminate()
            if relay.is_alive():
                relay.join()
