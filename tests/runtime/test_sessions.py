import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from filelock import FileLock

from scenecap import ModelError
from scenecap.runtime.onnx_builder import Builder
from scenecap.runtime.sessions import GRAPH, WEIGHTS, cached_session

ONES = np.ones(20_000, np.float32)


def graph():
    build = Builder({})
    return build.serialised({"x": [len(ONES)]}, [build.op("Add", "x", ONES)])


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        (WEIGHTS, lambda data: data[:4000] + bytes(400) + data[4400:]),
        (WEIGHTS, lambda data: data[:4000]),
        (WEIGHTS, lambda data: b""),
        (GRAPH, lambda data: data.replace(b"Add", b"Sub")),
        (GRAPH, lambda data: b""),
    ],
    ids=["zeroed weights", "cut weights", "no weights", "changed graph", "no graph"],
)
def test_a_graph_is_built_once_and_again_when_damaged(tmp_path, monkeypatch, file, damage):
    monkeypatch.setenv("SCENECAP_CACHE", str(tmp_path))
    builds = []

    def run():
        session = cached_session("toy", lambda: builds.append(1) or graph(), threads=1)
        assert (session.run(None, {"x": ONES})[0] == 2).all()
        return len(builds)

    assert (run(), run()) == (1, 1)
    path = tmp_path / "toy" / file
    path.write_bytes(damage(path.read_bytes()))
    assert (run(), run()) == (2, 2)


def test_of_two_that_find_no_graph_only_one_builds_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SCENECAP_CACHE", str(tmp_path))
    both, builds = threading.Barrier(2), []

    def lock(path):
        both.wait(60)
        return FileLock(path)

    def start(_):
        return cached_session("toy", lambda: builds.append(1) or graph(), threads=1)

    monkeypatch.setattr("scenecap.runtime.sessions.FileLock", lock)
    with ThreadPoolExecutor(2) as pool:
        sums = [session.run(None, {"x": ONES})[0][-1] for session in pool.map(start, range(2))]
    assert (sums, builds) == ([2, 2], [1])


def test_an_unwritable_cache_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SCENECAP_CACHE", str(tmp_path / "file"))
    with pytest.raises(ModelError, match="Set SCENECAP_CACHE"):
        cached_session("toy", graph, threads=1)


def test_a_session_keeps_to_omp_num_threads_unless_it_is_given_a_count(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    sessions = (cached_session("threads", graph, threads) for threads in (0, 2))
    assert [s.get_session_options().intra_op_num_threads for s in sessions] == [1, 2]
