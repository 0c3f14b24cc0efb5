"""Another writer in the pipeline, the commands and the API. No test depends on the weights."""

import json
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest
from PIL import ExifTags, Image
from typer.testing import CliRunner

from scenecap import Captioner
from scenecap.captioning.review import ADVICE
from scenecap.captioning.verifier import Checker, Word, _unsupported
from scenecap.cli.app import app
from scenecap.cluster.plan import PLAN_FILE
from scenecap.cluster.worker import Worker, outcome_of, part_row
from scenecap.errors import DataError, ModelError, UnavailableError
from scenecap.models.writer_family import WriterFamily
from scenecap.outputs.text import plain_text
from scenecap.vlm.protocol import CUT_OFF, NO_SENTENCE, REFUSED
from tests.vlm.serving import completion, fault, picture_of, question_of
from tests.web.conftest import serving

CUP, SPOON = "A cup of coffee stands on a saucer.", "A spoon lies on the saucer."
DOUBTED, FALSE = "A striped table is underneath.", "A giraffe looks on."


@pytest.fixture(scope="module")
def plain(writer, coffee):
    """The default model, and what it saw in the photo."""
    return writer.family, writer.see(coffee)


@pytest.fixture(autouse=True)
def quick_and_certain(plain, monkeypatch):
    """Every photo is taken for the coffee, and each word has a set probability."""
    (family, seen), verdict = plain, Checker._verdict
    monkeypatch.setattr(WriterFamily, "vision_encoder", lambda *_: seen.image_tokens)
    monkeypatch.setattr(WriterFamily, "language_model", family.language_model)
    tree = family.tree(seen.image_tokens)
    monkeypatch.setattr(WriterFamily, "tree", lambda *_: tree)
    detector = type(family.detector)
    monkeypatch.setattr(detector, "backbone", None)
    monkeypatch.setattr(detector, "text_encoder", family.detector.text_encoder)
    monkeypatch.setattr(detector, "see", lambda _, own: replace(seen, path=own.path, size=own.size))

    def fixed(checker, text, read):
        found, low = verdict(checker, text, read), {"striped": 0.3, "giraffe": 0.01}
        words = [Word(w.span, low.get(text[slice(*w.span)], 0.7), np.ones(7)) for w in found.words]
        return replace(found, words=tuple(words), unsupported=_unsupported(text, words, 0.5))

    monkeypatch.setattr(Checker, "_verdict", fixed)


@pytest.fixture
def captioner_at(server):
    return Captioner.from_pretrained(writer=server.url, device="cpu")


@pytest.fixture
def run(tmp_path, monkeypatch, coffee):
    """The program, in a folder with photos/0.jpg to 3.jpg, each of its own width."""
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for number in range(4):
        Image.open(coffee).resize((100 + number, 70)).save(f"photos/{number}.jpg")
    return lambda command: CliRunner().invoke(app, command, catch_exceptions=False)


def records():
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def test_only_what_is_firmly_rejected_is_dropped(server, captioner_at, coffee):
    lines = [CUP, FALSE, DOUBTED, "A criminal drinks it.", "A cup stands on a saucer.", SPOON]
    server.answer = lambda _: completion("\n".join(lines))
    cup, table, spoon = captioner_at.caption(coffee).captions
    assert [cup.text, table.text, spoon.text] == [CUP, DOUBTED, SPOON]
    assert cup.score < 0.1 and "cup" in [own.word for own in cup.groundings]
    assert [own.word for own in table.unsupported] == ["striped"]
    assert [own.text for own in captioner_at.caption(coffee, caution=0.5).captions] == [CUP, SPOON]
    captioner_at.graph(coffee), captioner_at.ground(coffee, CUP)
    assert len(server.asked) == 1


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (completion("coffee cup"), NO_SENTENCE),
        (completion("A criminal drinks it."), NO_SENTENCE),
        (completion("I'm sorry, but I cannot help with that."), REFUSED),
        (completion(None, "content_filter"), REFUSED),
        (completion(CUP, "length"), CUT_OFF),
        (completion(FALSE), None),
    ],
)
def test_a_lower_caution_is_advised_only_where_it_would_give_a_caption(
    server, captioner_at, coffee, answer, reason
):
    server.answer = lambda _: answer
    result = captioner_at.caption(coffee)
    assert set(result.review) == {"no caption", reason} - {None}
    helps = bool(captioner_at.caption(coffee, caution=0).captions)
    assert ("--caution" in plain_text(result)) == helps == (reason is None)
    assert helps or ADVICE[reason] in plain_text(result)


def test_a_thing_that_the_reply_leaves_out_is_put_down_to_the_writer(server, captioner_at, coffee):
    server.answer = lambda _: completion(CUP)
    result = captioner_at.caption(coffee, about=["cup", "spoon"])
    assert result.captions and result.unanswered == ("spoon",)
    assert ADVICE[NO_SENTENCE] in plain_text(result) and "sure" not in plain_text(result)


def test_detail_asking_and_pointing(server, captioner_at, coffee):
    server.answer = lambda _: completion(f"{CUP[:-1]}!\n{FALSE}\n{SPOON}")
    (whole,) = captioner_at.caption(coffee, detail=True, prompt="Be glad.").captions
    assert whole.text == f"{CUP[:-1]}! {SPOON}" and "Be glad." in question_of(server.asked[0])
    asked = captioner_at.caption(coffee, 1, about=["spoon", "giraffe"])
    assert ([own.text for own in asked.captions], asked.not_found) == ([SPOON], ("giraffe",))

    server.answer = lambda body: completion(f"The {question_of(body).split(chr(34))[1]} is shiny.")
    (pointed,) = captioner_at.caption(coffee, 1, regions=[(170, 18, 412, 305)]).captions
    assert pointed.groundings[0].box == (170, 18, 412, 305)
    assert len(server.asked) == 3


def test_the_picture_is_small_upright_and_anonymous(server, captioner_at, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "Ada"
    path = tmp_path / "holiday.jpg"
    Image.new("RGB", (2400, 600), "blue").save(path, exif=exif, comment="Ada")
    captioner_at.caption(path, 1)
    shown = picture_of(server.asked[0])
    assert shown.size == (256, 1024) and all(name.startswith("jfif") for name in shown.info)
    assert "holiday" not in str(server.asked)


def test_a_run_stops_with_its_server_and_resumes(server, run, monkeypatch):
    monkeypatch.setenv("SCENECAP_API_KEY", "sk-123")
    command = f"caption photos -n 1 --out out.jsonl --resume --writer {server.url} --prompt Brief"
    together = Barrier(4, timeout=120)

    def answer(body):
        together.wait()
        return fault(401) if picture_of(body).width == 102 else completion(CUP)

    server.answer = answer
    with pytest.raises(UnavailableError):
        run(command)
    assert len(records()) == 2
    server.answer = lambda _: completion(CUP)
    assert run(command).exit_code == 0
    assert [record["captions"][0]["text"] for record in records()] == [CUP] * 4
    assert not any("sk-123" in file.read_text() for file in Path().glob("out.*"))
    for other in (f"{command} --writer-model other", f"{command}er", command.split(" --writer")[0]):
        with pytest.raises(DataError, match="another"):
            run(other)


def test_a_run_without_a_writer_keeps_its_settings_and_takes_none(server, run):
    command = "caption photos/0.jpg -n 1 --out out.jsonl --resume"
    assert run(command).exit_code == 0
    noted = json.loads(Path("out.jsonl.settings").read_text())["settings"]
    assert not {"writer", "writer_model", "prompt"} & set(noted)
    with pytest.raises(DataError, match="writer"):
        run(f"{command} --writer {server.url}")


def test_batch_notes_its_writer_and_its_workers_use_it(server, run, monkeypatch):
    def in_this_process(job, origin, parts, _):
        for part in parts.items():
            assert outcome_of(Worker(job, origin)(part_row(*part))) == ([], None)

    monkeypatch.setattr("scenecap.cluster.run.connected", lambda *_: nullcontext())
    monkeypatch.setattr("scenecap.cluster.run._pool", lambda *_: None)
    monkeypatch.setattr("scenecap.cluster.run._write_parts", in_this_process)
    assert run(f"batch photos/0.jpg --out out --writer {server.url} --prompt Brief").exit_code == 0
    noted = json.loads(Path("out", PLAN_FILE).read_text())["settings"]
    assert [noted[key] for key in ("writer", "writer_model", "prompt")] == [
        server.url,
        "only",
        "Brief",
    ]
    assert "A cup stands on a saucer." in next(Path("out").glob("*.jsonl")).read_text()


def test_a_visitor_gets_its_captions_and_cannot_choose_it(server, captioner_at, coffee):
    with serving(captioner_at) as client:
        upload = client.post("/v1/photos", files={"photo": coffee.read_bytes()})
        assert upload.json()["captions"][0]["text"] == "A cup stands on a saucer."
        photo = upload.headers["location"]
        assert client.get(photo, params={"writer": server.url}).status_code == 422
        server.answer = lambda _: fault(404)
        assert client.get(photo, params={"n": 2}).status_code == 502


def test_what_needs_a_writer_or_cannot_have_one_says_so(server, run, plain):
    for command in ("caption photos", "batch photos --out out"):
        refused = run(f"{command} --prompt Brief")
        assert refused.exit_code == 2 and "--writer" in refused.output
    with pytest.raises(ModelError, match="--writer"):
        Captioner(plain[0]).caption(plain[1], prompt="Brief")
    with pytest.raises(ModelError, match="default"):
        Captioner.from_pretrained("fast", writer=server.url)
