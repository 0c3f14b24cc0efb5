import json

import pytest

from scenecap import DataError
from scenecap.outputs.resuming import resume_run, start_run

SETTINGS = {"model": "abc", "regions": [(1, 2, 3, 4)]}
LINES = [b'{"path": "a.jpg", "captions": []}\n', b'{"path": "b.jpg", "captions": []}\n']


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start_run(tmp_path / "out.jsonl", SETTINGS, {})
    (tmp_path / "out.jsonl").write_bytes(b"".join(LINES))
    return tmp_path / "out.jsonl"


@pytest.mark.parametrize("zeros", [b"", bytes(99), bytes(99) + b'ions": []}\n'])
def test_a_file_cut_anywhere_keeps_exactly_its_whole_records(out, zeros):
    whole = out.read_bytes()
    for size in range(1, len(whole) + 1):
        out.write_bytes(whole[:size] + zeros)
        done, kept = resume_run(out, SETTINGS, {}), whole[: size + (not zeros)].count(b"\n")
        assert out.read_bytes() == b"".join(LINES[:kept])
        assert done == {str(out.parent / name) for name in ["a.jpg", "b.jpg"][:kept]}


def test_what_cannot_be_resumed_is_left_as_it_is(out, monkeypatch):
    def refused(cause, settings=SETTINGS):
        before = out.read_bytes()
        with pytest.raises(DataError, match=cause):
            resume_run(out, settings, {})
        assert out.read_bytes() == before

    out.write_bytes(LINES[0] + b"notes\n" + LINES[1][:9])
    refused("line 2")
    refused("another model", SETTINGS | {"model": "xyz"})
    refused("another detail, prefix", SETTINGS | {"detail": True, "prefix": "a"})
    monkeypatch.chdir(out.parent.parent)
    refused("relative to")
    settings = out.with_name("out.jsonl.settings")
    settings.write_text(json.dumps({"format_version": 2}))
    refused("newer scenecap")
    settings.unlink()
    refused("is missing")
