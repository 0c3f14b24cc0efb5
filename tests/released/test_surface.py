"""A program written against release c2fcd9c keeps working: its names may be added to, only."""

import json
import math
import pkgutil
from pathlib import Path

import httpx
import pytest

import scenecap
from scripts.running_server import running_server
from tests.released import surface

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_bytes())


def test_the_exported_names_stay():
    assert set(RELEASED["exports"]) <= set(scenecap.__all__)


@pytest.mark.parametrize("path", RELEASED["classes"])
def test_a_class_keeps_its_members_and_bases(path):
    kind, released = pkgutil.resolve_name(path), RELEASED["classes"][path]
    assert set(released["members"]) <= set(surface.public_members(kind))
    assert set(released["bases"]) <= {base.__name__ for base in kind.__mro__}


@pytest.mark.parametrize("path", RELEASED["signatures"])
def test_every_released_call_still_binds_with_the_same_defaults(path):
    released, now = RELEASED["signatures"][path], surface.described_parameters(path)
    positional = [one for one in released if not one.startswith("*")]
    # A parameter may gain a default, and a keyword may become positional.
    for old, new in zip(positional, now[: len(positional)], strict=True):
        assert old in (new, new.partition("=")[0])
    later = {one.lstrip("*") for one in now[len(positional) :]}
    keywords = {one.lstrip("*") for one in released[len(positional) :]}
    assert keywords <= later
    assert all("=" in one for one in later - keywords)


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_keeps_its_flags(command):
    released, now = RELEASED["commands"][command], surface.described_commands()[command]
    assert released.keys() <= now.keys()
    assert {f for f in now if now[f]["required"]} <= {
        f for f in released if released[f]["required"]
    }
    for flag, old in released.items():
        new = now[flag]
        assert (new["switch"], new["many"] >= old["many"]) == (old["switch"], True), flag
        # None leaves the value to be chosen later, by the model or by another flag.
        assert new["default"] in (old["default"], None), flag
        assert not new["choices"] or set(old["choices"]) <= set(new["choices"]), flag
        for end, sign in enumerate((-1, 1)):
            was, reach = (
                math.inf if (x := o["range"][end]) is None else sign * x for o in (old, new)
            )
            # A count that had no upper limit may get one above real use.
            assert reach >= (min(was, 100) if was == math.inf and sign == 1 else was), flag


def test_the_server_keeps_its_routes():
    with running_server() as (url, _), httpx.Client(base_url=url, trust_env=False) as client:
        now = surface.described_routes(client.get("/openapi.json").json())
        assert [client.get(page).status_code for page in ("/", "/docs")] == [200, 200]
    for route, old in RELEASED["routes"].items():
        assert set(old["statuses"]) <= set(now[route]["statuses"]), route
        assert old["parameters"].keys() <= now[route]["parameters"].keys(), route
        for name, required in now[route]["parameters"].items():
            assert required <= old["parameters"].get(name, False), (route, name)


def test_the_documented_examples_give_their_documented_values(tmp_path):
    from scenecap.datasets.load import read_dataset
    from scenecap.evaluation.predictions import Prediction
    from scenecap.evaluation.report import compare
    from scenecap.evaluation.scoring import score
    from scenecap.language.parser import parse_caption
    from scenecap.metrics.rouge import rouge_l

    assert round(rouge_l(["A dog runs."], [["A dog runs home.", "A puppy."]]), 2) == 83.56

    graph = parse_caption("A man in a red shirt is riding a horse.")
    assert [(one.lemma, one.head) for one in graph.objects] == [
        ("man", 1),
        ("shirt", 5),
        ("horse", 9),
    ]
    assert graph.attributes == ((1, "red"),)
    assert graph.relations == ((0, "wear", 1), (0, "ride", 2))

    table = tmp_path / "captions.csv"
    table.write_text("file,caption,split\na.jpg,A man on a bench.,val\nb.jpg,Dogs run.,val\n")
    scenes = read_dataset(table, ("val",))["val"]
    report = score([Prediction(scene.id, ("A man on a bench.",)) for scene in scenes], scenes)
    assert report.scores["rouge_l"] == pytest.approx(50)
    assert [photo["rouge_l"] for photo in report.per_photo().values()] == pytest.approx([100, 0])
    interval = report.intervals()["rouge_l"]
    assert interval.low < 50 < interval.high
    assert "rouge_l" in compare(report, report)
