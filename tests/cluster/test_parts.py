"""Shards, plans, result files and a worker's guards, without a cluster."""

import io
import json
import os
import tarfile
import threading
from dataclasses import replace
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from scenecap import Captioner
from scenecap.cluster.attempts import DEATHS, Attempt
from scenecap.cluster.connection import connected
from scenecap.cluster.part_files import count_records, part_path, write_part
from scenecap.cluster.plan import PLAN_FILE, Plan, find_inputs
from scenecap.cluster.pool import DETECTOR_MEMORY, WRITER_MEMORY, Pool, fitting_pool
from scenecap.cluster.shards import shard_photos
from scenecap.cluster.worker import Job, Origin, Worker, outcome_of, part_row
from scenecap.errors import DataError, PhotoError, ScenecapError
from scenecap.files.locking import alone_in
from scenecap.models.loading import find_model, model_digest
from tests.photos.raw_files import write_raw


def pack(path, members, mode="w"):
    with tarfile.open(path, mode, format=tarfile.USTAR_FORMAT) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size, info.type = len(data or b""), tarfile.REGTYPE if data else tarfile.SYMTYPE
            archive.addfile(info, io.BytesIO(data or b""))
    return str(path)


def plan_parts(out, inputs, settings):
    plan = Plan.open(out, settings)
    plan.add(inputs)
    plan.save()
    return plan.parts


def test_a_shard_gives_its_photos_and_reports_links(tmp_path):
    members = {"./a.JPG": b"a", "a.txt": b"t", "._a.jpg": b"x", "b/c.png": b"c", "d.jpg": None}
    shard = pack(tmp_path / "s.tar.xz", {"@eaDir/a.jpg": b"x", **members}, "w:xz")
    *found, (name, error) = shard_photos(shard)
    assert found == [(f"{shard}/a.JPG", b"a"), (f"{shard}/b/c.png", b"c")]
    assert (name, "a link" in str(error)) == (f"{shard}/d.jpg", True)
    for path, cause in (
        (pack(tmp_path / "t.tar", {"a.txt": b"t"}), "no photos"),
        ("x.tar", "no such"),
    ):
        ((_, error),) = shard_photos(path)
        assert cause in str(error)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_no_cut_of_a_shard_loses_a_photo_unreported(tmp_path, mode):
    members = {f"{n}.jpg": bytes(range(256)) * n for n in (1, 2, 3)}
    path = tmp_path / "s.tar"
    whole = list(shard_photos(pack(path, members, mode)))
    data = path.read_bytes()
    for size in range(0, min(len(data), 4096), 32):
        path.write_bytes(data[:size])
        if (found := list(shard_photos(str(path)))) != whole:
            assert found[:-1] == whole[: len(found) - 1]
            assert isinstance(found[-1][1], PhotoError)


def test_a_damaged_header_is_not_taken_for_the_end(tmp_path):
    path = tmp_path / "s.tar"
    pack(path, {"a.jpg": b"a", "b.jpg": b"b"})
    path.write_bytes(path.read_bytes().replace(b"b.jpg", b"c.jpg"))
    assert "damaged after 1 photos" in str(list(shard_photos(str(path)))[-1][1])


def test_a_plan_keeps_its_parts_and_gives_each_new_photo_one_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [f"{n}.jpg" for n in range(20_000)]
    first = plan_parts(tmp_path, ["s.tar", *names[100:], "./100.jpg"], {"n": 5})
    assert (len(first[0]), first[-1]) == (256, ["s.tar"])
    second = plan_parts(tmp_path, [*names, str(tmp_path / "s.tar")], {"n": 5})
    assert second[: len(first)] == first
    assert sorted(name for part in second for name in part) == sorted([*names, "s.tar"])


def test_a_plan_refuses_another_run(tmp_path, monkeypatch):
    plan_parts(tmp_path, ["a.jpg"], {"n": 5})
    with pytest.raises(DataError, match="another n;"):
        plan_parts(tmp_path, ["a.jpg"], {"n": 4})
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DataError, match="relative to"):
        plan_parts(tmp_path, ["a.jpg"], {"n": 5})
    for text, cause in (('{"format_version": 2}', "newer"), ('{"format_v', "damaged")):
        (tmp_path / PLAN_FILE).write_text(text)
        with pytest.raises(DataError, match=cause):
            plan_parts(tmp_path, ["a.jpg"], {"n": 5})
    with alone_in(tmp_path), pytest.raises(DataError, match="another run"), alone_in(tmp_path):
        pytest.fail("two runs share a folder")


def test_each_node_gets_as_many_workers_as_its_cores_and_its_memory_allow(caplog):
    nodes = [{"CPU": 16, "memory": 4e9}, {"CPU": 3, "GPU": 1, "memory": 64e9}, {"memory": 9e9}]
    assert fitting_pool(nodes, False, WRITER_MEMORY) == Pool(2 + 3, WRITER_MEMORY)
    assert "5 workers, not 19" in caplog.text
    assert fitting_pool(nodes, False, DETECTOR_MEMORY).size == 6 + 3
    assert fitting_pool(nodes, True, WRITER_MEMORY).size == 1
    # Ray would wait for ever for memory that no node has.
    assert fitting_pool([{"CPU": 4, "memory": 1e9}], False, WRITER_MEMORY) == Pool(1, None)
    with pytest.raises(ScenecapError, match="has no GPU"):
        fitting_pool(nodes[:1], True, WRITER_MEMORY)


def test_a_folder_without_photos_stays_to_be_reported(tmp_path):
    assert list(find_inputs([str(tmp_path), "gone.jpg"])) == [str(tmp_path), "gone.jpg"]


def test_parquet_holds_the_same_records_in_one_schema(captioner, coffee, tmp_path):
    record = captioner.ground(coffee, "A cup and a zebra.").to_dict()
    record |= {"unanswered": ["cup"], "text": [{"text": "A", "box": [0, 0, 1, 1], "score": 1}]}
    failure = {"path": os.fsdecode(b"caf\xe9.jpg"), "error": "damaged"}
    write_part(part_path(tmp_path, 0, "parquet"), [failure], features=False)
    write_part(part_path(tmp_path, 1, "parquet"), [record], features=False)
    failed, read = pq.read_table(tmp_path).to_pylist()
    assert read == record | {"error": None}
    assert failed == dict.fromkeys(read) | {"path": "caf\\udce9.jpg", "error": "damaged"}


def test_parts_from_before_a_field_existed_are_read_with_later_ones(captioner, coffee, tmp_path):
    record = captioner.ground(coffee, "A cup and a zebra.").to_dict()
    old = {name: value for name, value in record["captions"][0].items() if name != "unsupported"}
    table = pa.Table.from_pylist([{"path": "old.jpg", "captions": [old]}])
    pq.write_table(table, part_path(tmp_path, 0, "parquet"))
    write_part(last := part_path(tmp_path, 1, "parquet"), [record], features=False)
    assert pq.read_table(tmp_path).num_rows == 2
    assert count_records(part_path(tmp_path, 0, "parquet")) == ({(): 1}, [])
    assert count_records(last) == ({tuple(record["review"]): 1}, [])
    rows = pq.read_table(tmp_path, schema=pq.read_schema(last)).to_pylist()
    assert [row["captions"][0]["unsupported"] for row in rows] == [
        None,
        [{"word": "zebra", "span": [12, 17], "kind": "thing"}],
    ]


@pytest.mark.parametrize("file_format", ["jsonl", "parquet"])
def test_a_damaged_part_is_not_taken_for_done(tmp_path, file_format):
    path = part_path(tmp_path, 0, file_format)
    write_part(path, [{"path": "a", "key": "error"}, {"path": "b", "error": "x"}], features=True)
    assert count_records(path) == ({(): 1}, ["b"])
    for size in (path.stat().st_size - 9, 0):
        path.write_bytes(path.read_bytes()[:size])
        with pytest.raises(DataError, match="delete it"):
            count_records(path)


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.setattr("scenecap.cluster.worker.limit_threads", lambda threads: None)
    job = Job(tmp_path, "jsonl", "fast", "cpu", True, 250, {})
    (notes := tmp_path / "notes").mkdir()
    origin = Origin(model_digest(find_model("fast")), tmp_path / "cache", None, notes, (notes,))
    return lambda row, **changes: outcome_of(Worker(job, replace(origin, **changes))(row))


def test_a_node_that_differs_stops_the_run_and_writes_nothing(work, tmp_path):
    (photo := tmp_path / "a.jpg").touch()
    row = part_row(0, [str(photo)])
    assert "another model" in work(row, model_digest="0")[1]
    assert f"cannot see {tmp_path / 'out'}," in work(row, markers=(tmp_path / "out/x",))[1]
    gone = tmp_path / "photos"
    assert f"cannot reach {gone} " in work(part_row(0, [f"{gone}/a.jpg"]), sources={gone})[1]
    assert not list(tmp_path.glob("part-*"))


def test_a_photo_that_kills_workers_gets_an_error_record(work, tmp_path, coffee, astronaut):
    row = part_row(0, [str(coffee), str(astronaut)])
    for _ in range(DEATHS):
        Attempt(tmp_path / "notes", 0).begin(str(coffee))
    assert work(row) == ([f"{coffee}: 3 workers died on this photo"], None)
    records = map(json.loads, part_path(tmp_path, 0, "jsonl").read_text().splitlines())
    assert [list(record) for record in records] == [["path", "error"], ["path", "key"]]
    for _ in range(2 * DEATHS):
        Attempt(tmp_path / "notes", 0)
    assert "keep dying at the start of part 0" in work(row)[1]


def test_a_raw_file_in_a_shard_is_captioned_by_its_preview(tmp_path, captioner, coffee):
    write_raw(raw := tmp_path / "a.NEF", Image.open(coffee))
    shard = pack(tmp_path / "s.tar", {"a.NEF": raw.read_bytes(), "b.CR2": b"x"})
    job = Job(tmp_path, "jsonl", "fast", "cpu", False, 250, {"n": 1})
    worker = Worker(job, Origin("", tmp_path, None, tmp_path, ()))
    worker._model = captioner
    (error,), _ = outcome_of(worker(part_row(0, [shard])))
    record, _ = map(json.loads, part_path(tmp_path, 0, "jsonl").read_text().splitlines())
    assert record == captioner.caption(raw, 1).to_dict() | {"path": f"{shard}/a.NEF"}
    assert error.count("b.CR2") == 1


def test_photos_go_to_the_model_together_until_a_worker_has_died(tmp_path, captioner, coffee):
    threads, caller = [], threading.current_thread()

    class Several(Captioner):
        def caption(self, photo):
            threads.append(threading.current_thread() is caller)
            return captioner.caption(photo, 1)

    family = SimpleNamespace(abilities=replace(captioner.family.abilities, at_once=2))
    job = Job(tmp_path, "jsonl", "fast", "cpu", False, 250, {})
    worker = Worker(job, Origin("", tmp_path, None, tmp_path, ()))
    worker._model, paths = Several(family), [str(coffee), str(tmp_path), str(coffee)]
    for _ in range(2):
        errors, fatal = outcome_of(worker(part_row(0, paths)))
        records = map(json.loads, part_path(tmp_path, 0, "jsonl").read_text().splitlines())
        assert ([record["path"] for record in records], len(errors), fatal) == (paths, 1, None)
        Attempt(tmp_path, 0)
        part_path(tmp_path, 0, "jsonl").unlink()
    assert threads == [False, False, True, True]


@pytest.mark.parametrize("name", ["ray_constants.ENABLE_RAY_CLUSTER", "node.Node.start_api_server"])
def test_a_ray_that_cannot_be_kept_on_loopback_is_not_started(monkeypatch, name):
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("Ray was started"))
    monkeypatch.delattr(f"ray._private.{name}")
    with pytest.raises(ScenecapError, match="not started"), connected(None):
        pass


def test_a_ray_that_does_not_start_in_time_is_reported(monkeypatch):
    def slow(*_, **__):
        raise Exception("The current node timed out during startup.")

    monkeypatch.setattr("ray.init", slow)
    with pytest.raises(ScenecapError, match=r"cannot start Ray: .*timed out"), connected(None):
        pass
