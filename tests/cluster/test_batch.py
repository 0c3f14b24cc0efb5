"""`scenecap batch` on real Ray clusters, all on loopback."""

import ipaddress
import json
import secrets
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import nullcontext, suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest
import typer
from typer.testing import CliRunner

from scenecap.cli.batch import batch
from scenecap.datasets.features import FeatureCache
from scenecap.datasets.scenes import Scene
from scenecap.errors import PhotoError, ScenecapError
from scenecap.files.writing import cache_home
from scenecap.models.loading import SHIPPED
from scenecap.vision.heads import GraphHeads

app = typer.Typer(add_completion=False, rich_markup_mode=None)
app.command()(batch)


def invoke(*arguments):
    return CliRunner().invoke(app, ["--model=fast", *map(str, arguments)])


def start(folder, *arguments):
    command = [sys.executable, "-m", "scenecap", "batch", "--model=fast", *map(str, arguments)]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)


def wait_for(find, process):
    deadline = time.monotonic() + 600
    while not (found := find()):
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def addresses(processes):
    """Both ends of every internet socket of these processes."""
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for link in process.net_connections():
                found |= {ipaddress.ip_address(end.ip) for end in (link.laddr, link.raddr) if end}
    return {getattr(address, "ipv4_mapped", None) or address for address in found}


def assert_private(root):
    processes = [root, *root.children(recursive=True)]
    found = addresses(processes)
    assert found and all(address.is_loopback for address in found), found
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            assert not any(part.endswith("dashboard.py") for part in process.cmdline())


@pytest.fixture(scope="module")
def photos(tiny_data, tmp_path_factory):
    """photos/ holds two photos, a broken one, and two shards of three photos and a broken one."""
    root = tmp_path_factory.mktemp("batch")
    shutil.copytree(tiny_data / "images", root / "all")
    (root / "all/bad.jpg").write_text("no photo")
    (root / "photos/shards").mkdir(parents=True)
    sources = {}
    for source, name in (("0.jpg", "a b.jpg"), ("bad.jpg", "bad.jpg"), ("1.jpg", "é.jpg")):
        sources[f"photos/{name}"] = shutil.copy(root / "all" / source, root / "photos" / name)
    for shard, mode, members in (("0.tar", "w", "234"), ("1.tgz", "w:gz", "567")):
        with tarfile.open(root / "photos/shards" / shard, mode) as archive:
            for name in (f"{stem}.jpg" for stem in (*members, "bad")):
                archive.add(root / "all" / name, name)
                sources[f"photos/shards/{shard}/{name}"] = root / "all" / name
    return root, sources


@pytest.fixture(scope="module")
def expected(photos, captioner):
    """The single process's records."""
    records = []
    for name, source in photos[1].items():
        try:
            records.append(captioner.caption(source, n=3, prefix="é, ").to_dict() | {"path": name})
        except PhotoError as error:
            records.append({"path": name, "error": str(error).replace(str(source), name)})
    return records


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
    # Ray's sockets need a shorter path than pytest's folders have.
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, Path(__file__).with_name("two_nodes.py"), folder]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **pipes) as process:
            yield process.stdout.readline().strip(), psutil.Process(process.pid)


def test_two_nodes_equal_one_process_although_a_worker_is_killed(
    cluster, photos, expected, tmp_path
):
    (address, owner), out = cluster, tmp_path / "out"
    assert address.startswith("127.0.0.1:")
    nodes = set()

    def in_the_middle_of_a_shard():
        """The worker, once it has captioned a photo that is in no finished part."""
        for note in out.glob(".batch-*/*"):
            with suppress(FileNotFoundError):
                if note.read_text().endswith((".tar/3.jpg", ".tar/4.jpg")):
                    return holder_of(".tar")
        return None

    def holder_of(ending):
        for process in owner.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if any(file.path.endswith(ending) for file in process.open_files()):
                    return process
        return None

    arguments = ["photos", "--out", out, "-n", 3, "--prefix", "é, ", "--address", address]
    with start(photos[0], *arguments) as run:
        try:
            victim = wait_for(in_the_middle_of_a_shard, run)
            victim.suspend()
            assert not (out / "part-000003.jsonl").exists()
            assert_private(owner)
            for process in owner.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if "MapWorker" in " ".join(process.cmdline()):
                        nodes.add(process.ppid())
            victim.kill()
            messages = run.communicate(timeout=600)[1]
        finally:
            run.kill()
    assert len(nodes) == 2
    assert (run.returncode, "Traceback" in messages) == (1, False), messages
    assert "photos/shards/1.tgz/bad.jpg" in messages
    parts = sorted(out.glob("part-*.jsonl"))
    assert [json.loads(line) for p in parts for line in p.read_text().splitlines()] == expected
    assert {path.name for path in out.iterdir()} <= {"_plan", *(p.name for p in parts)}


def test_a_local_run_resumes_and_fills_the_cache_that_training_reads(photos, tmp_path, monkeypatch):
    (root, sources), out = photos, tmp_path / "out"
    root = shutil.copytree(root, tmp_path / "root")
    # An empty feature cache, which shares the converted detector.
    (detectors := cache_home() / "detectors").mkdir(exist_ok=True)
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/detectors").symlink_to(detectors)
    monkeypatch.setenv("SCENECAP_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(root)
    options = ["--out", out, "--features", "--format", "parquet", "--workers", 1]

    # As an earlier run over the shards alone left it, when it was killed after one of them.
    def one_part(job, origin, parts, pool):
        from scenecap.cluster.worker import Worker, part_row

        Worker(job, origin)(part_row(0, parts[0]))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("scenecap.cluster.worker.limit_threads", lambda threads: None)
        patch.setattr("scenecap.cluster.run.connected", lambda *_: nullcontext())
        patch.setattr("scenecap.cluster.run._pool", lambda *_: None)
        patch.setattr("scenecap.cluster.run._write_parts", one_part)
        assert invoke("photos/shards", *options).exit_code == 130
    first = (out / "part-000000.parquet").stat()
    assert "--resume" in invoke("photos", *options).output

    with start(root, "photos", *options, "--resume") as run:
        try:
            wait_for((out / "part-000001.parquet").exists, run)
            started = psutil.Process(run.pid).children(recursive=True)
            assert_private(psutil.Process(run.pid))
            messages = run.communicate(timeout=600)[1]
        finally:
            run.terminate()
    assert (run.returncode, "Traceback" in messages) == (1, False), messages
    alive = psutil.wait_procs(started, timeout=60)[1]
    assert not [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    assert (out / "part-000000.parquet").stat().st_ino == first.st_ino

    records = pq.read_table(out).to_pylist()
    assert sorted(record["path"] for record in records) == sorted(sources)
    keys = {record["path"]: record["key"] for record in records if not record["error"]}
    assert len(keys) == 8
    cache = FeatureCache(GraphHeads.load(SHIPPED))
    monkeypatch.delattr(type(cache.tokens), "tokens_of")  # So that nothing can be computed.
    scenes = [Scene(name, name, (), path=sources[name]) for name in keys]
    assert {scene.id: key for scene, key in cache.fill(scenes)} == keys

    # With nothing left to try, no cluster is needed, and the earlier failures still count.
    (root / "photos/bad.jpg").unlink()
    monkeypatch.delattr("scenecap.cluster.run.connected")
    again = invoke("photos", *options, "--resume")
    assert (again.exit_code, type(again.exception)) == (1, SystemExit)
    assert "another format" in str(invoke("photos", *options[:3], "--resume").exception)


@pytest.mark.parametrize(
    ("arguments", "flag"),
    [
        (["--address", "ray://127.0.0.1:10001"], "--address"),
        (["--address", "127.0.0.1"], "--address"),
        (["--features", "-n", 3], "-n"),
        (["--features", "--about", "dog"], "--about"),
        (["--features", "--detail"], "--detail"),
        (["--about", " "], "--about"),
        (["--caution", "nan"], "--caution"),
        (["--resume"], "--out"),
    ],
)
def test_wrong_usage_names_the_flag_and_touches_nothing(tmp_path, coffee, arguments, flag):
    (tmp_path / "mine.txt").write_text("mine")
    done = invoke(coffee, "--out", tmp_path, *arguments)
    assert (done.exit_code, flag in done.output) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_an_address_where_nothing_listens_is_reported(tmp_path, coffee):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        error = invoke(coffee, "--out", tmp_path, "--address", address).exception
    assert isinstance(error, ScenecapError)
    assert f"no Ray cluster answers at {address}" in str(error)


def test_a_missing_extra_names_its_install_command(tmp_path, coffee, monkeypatch):
    monkeypatch.setattr("scenecap.errors.find_spec", lambda module: None)
    assert "scenecap[ray]" in str(invoke(coffee, "--out", tmp_path).exception)
