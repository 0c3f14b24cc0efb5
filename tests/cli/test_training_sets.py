from pathlib import Path

import pytest

from scenecap import DataError


def test_sidecars_get_the_trigger_and_a_photo_without_its_subject_is_named(
    run, saved, astronaut, caplog
):
    Path("photos/b.jpg").write_bytes(astronaut.read_bytes())
    assert run("caption photos --model fast -n 1 --format txt --subject cup=ohwx").exit_code == 0
    first, second = (Path(f"photos/{name}.txt").read_text() for name in "ab")
    assert "ohwx" in first and "cup" not in first and "ohwx" not in second
    (notice,) = (line for line in caplog.messages if "subject not found" in line and "jpg" in line)
    assert "b.jpg" in notice


@pytest.mark.parametrize("command", ["caption", "batch"])
@pytest.mark.parametrize("given", ["dog", "dog=", "=sks", "dog,cat=sks", "dog=a --subject Dog=b"])
def test_a_subject_needs_one_noun_and_one_trigger(run, saved, command, given):
    assert run(f"{command} photos --out new --subject {given}").exit_code == 2


@pytest.mark.parametrize("option", ["--subject cup=ohwx", "--read-text"])
def test_a_run_cannot_take_up_one_of_these_options_midway(run, saved, option):
    command = "caption photos/a.jpg --model fast -n 1 --out new.jsonl --resume"
    assert run(command).exit_code == 0
    with pytest.raises(DataError, match=r"another (subject|read_text)"):
        run(f"{command} {option}")
