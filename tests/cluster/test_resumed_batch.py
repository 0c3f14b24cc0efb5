"""A batch whose photos change or go away, with a real worker in this process and no cluster."""

import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest

from scenecap.cluster import run
from scenecap.cluster.part_files import read_part
from scenecap.cluster.worker import Job, Worker, outcome_of, part_row
from scenecap.errors import DataError, ScenecapError, UnavailableError

NAMES = [f"photos/{name}.jpg" for name in "abcd"]


class Batch:
    """Two parts of two photos. A record's `key` is its photo's content."""

    def __init__(self, file_format):
        self.job = Job(Path("out"), file_format, "fast", "cpu", True, 250, {})
        self.read, self.before_part = [], lambda number: None

    def add(self, data, name):
        self.read.append(name)
        return data.decode()

    def write_parts(self, job, origin, parts, pool):
        worker = Worker(job, origin)
        worker._model = self
        for number, paths in parts.items():
            self.before_part(number)
            if fatal := outcome_of(worker(part_row(number, paths)))[1]:
                raise ScenecapError(fatal)

    def __call__(self):
        self.read.clear()
        return run.run_batch(self.job, ["photos"], None, 1)

    def keys(self):
        return [
            r.get("key") for part in sorted(Path("out").glob("part-*")) for r in read_part(part)
        ]


@pytest.fixture(params=["jsonl", "parquet"])
def batch(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for name in NAMES:
        Path(name).write_text(Path(name).stem)
    batch = Batch(request.param)
    monkeypatch.setattr("scenecap.cluster.worker.limit_threads", lambda threads: None)
    monkeypatch.setattr("scenecap.cluster.plan._FEWEST_PARTS", 2)
    monkeypatch.setattr("scenecap.cluster.worker.FeatureCache", Batch)
    monkeypatch.setattr(run, "connected", lambda *_: nullcontext())
    for name in ("_pool", "_check_model"):
        monkeypatch.setattr(run, name, lambda *_, **__: None)
    monkeypatch.setattr(run, "_write_parts", batch.write_parts)
    return batch


@pytest.mark.parametrize("mount_point_stays", [True, False])
def test_a_drive_that_goes_away_stops_the_run_and_fails_no_photo(batch, mount_point_stays):
    def unmount(number):
        if number == 1:
            Path("photos").rename("away")
            if mount_point_stays:
                Path("photos").mkdir()

    batch.before_part = unmount
    with pytest.raises(ScenecapError, match=r"cannot reach \S*photos"):
        batch()
    plan, batch.before_part = Path("out/_plan").read_bytes(), lambda number: None
    with pytest.raises(UnavailableError, match=r"cannot reach \S*photos"):
        batch()
    assert (batch.keys(), Path("out/_plan").read_bytes()) == (["a", "b"], plan)
    Path("away").replace("photos")
    assert (batch(), batch.keys(), batch.read) == (0, list("abcd"), NAMES[2:])


def test_a_run_is_not_begun_without_its_drive(batch):
    shutil.rmtree("photos")
    with pytest.raises(DataError, match="photos: found no photos"):
        batch()
    assert not Path("out").exists()


def test_a_deleted_photo_fails_alone_and_is_done_once_it_is_back(batch):
    batch.before_part = lambda number: number and Path(NAMES[2]).rename("c.jpg")
    assert (batch(), batch.keys()) == (1, ["a", "b", None, "d"])
    batch.before_part = lambda number: None
    assert (batch(), batch.read) == (1, [])
    Path("c.jpg").rename(NAMES[2])
    assert (batch(), batch.keys(), batch.read) == (0, list("abcd"), [NAMES[2]])


def test_a_changed_photo_is_done_again_even_after_another_stop(batch):
    def stop(number):
        raise KeyboardInterrupt

    assert batch() == 0
    Path(NAMES[1]).write_text("new")
    batch.before_part = stop
    with pytest.raises(KeyboardInterrupt):
        batch()
    batch.before_part = lambda number: None
    assert (batch(), batch.keys(), batch.read) == (0, ["a", "new", "c", "d"], [NAMES[1]])
