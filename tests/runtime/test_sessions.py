import numpy as np
import pytest

from scenecap import ModelError
from scenecap.runtime.onnx_builder import Builder
from scenecap.runtime.sessions import cached_session

ONES = np.ones(4096, np.float32)


def graph():
    build = Builder({})
    return build.serialised({"x": [len(ONES)]}, [build.op("Add", "x", ONES)])


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:4000] + bytes(400) + data[4400:],
        lambda data: data[:4000],
        lambda data: b"",
        lambda data: graph(),
    ],
    ids=["zeroed weights", "cut", "empty", "from before checksums"],
)
def test_a_graph_is_built_once_and_again_when_damaged(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("SCENECAP_CACHE", str(tmp_path))
    builds = []

    def run():
        session = cached_session("toy", lambda: builds.append(1) or graph(), threads=1)
        assert (session.run(None, {"x": ONES})[0] == 2).all()
        return len(builds)

    assert (run(), run()) == (1, 1)
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert (run(), run()) == (2, 2)


def test_an_unwritable_cache_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SCENECAP_CACHE", str(tmp_path / "file"))
    with pytest.raises(ModelError, match="Set SCENECAP_CACHE"):
        cached_session("toy", graph, threads=1)


def test_a_session_keeps_to_omp_num_threads_unless_it_is_given_a_count(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    sessions = (cached_session("threads", graph, threads) for threads in (0, 2))
    assert [s.get_session_options().intra_op_num_threads for s in sessions] == [1, 2]
