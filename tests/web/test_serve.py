import socket
import subprocess
import sys
import zipfile
from pathlib import Path

from benchmarks.serve_load import run_load
from scripts.running_server import running_server

ROOT = Path(__file__).parents[2]


def test_the_command_answers_several_clients_each_about_its_own_photo(capsys):
    with running_server("fast") as (url, pid):
        report = run_load(url, pid, clients=4, requests=20, photo_count=2)
    assert "Loading the model fast" in capsys.readouterr().err
    assert url.startswith("http://127.0.0.1:")
    assert [answer.right for answer in report.answers] == [True] * 20
    assert sum(answer.status >= 400 for answer in report.answers) == 2
    assert {answer.status for answer in report.health} == {200}


def test_a_port_in_use_is_reported(scenecap):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = scenecap("serve", "--port", port, timeout=120)
    assert done.returncode == 1
    assert f"port {port}: address already in use" in done.stderr


def test_the_wheel_holds_the_page_and_the_examples(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    static = zipfile.Path(next(tmp_path.glob("*.whl")), "scenecap/web/static/")
    for file in (ROOT / "src/scenecap/web/static").iterdir():
        assert (static / file.name).exists()
    for photo in (ROOT / "examples").glob("*.jpg"):
        assert (static / "examples" / photo.name).read_bytes() == photo.read_bytes()
        assert photo.name in (static / "examples" / "CREDITS.txt").read_text()
