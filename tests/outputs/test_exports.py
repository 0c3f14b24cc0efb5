"""Each export, read back by its real consumer where that installs."""

import base64
import csv
import io
import json
import os
import re
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from scenecap import Caption, DataError, Grounding, ScenecapError
from scenecap.captioning.editing import with_prefix
from scenecap.outputs.coco import CocoResults
from scenecap.outputs.gallery import Gallery
from scenecap.outputs.grounded import Grounded
from scenecap.outputs.image_folder import Metadata
from scenecap.outputs.label_studio import LabelStudioTasks, percent_box
from scenecap.outputs.layouts import EditableGraphs, GraphText, PlainText
from scenecap.outputs.streams import Stream
from scenecap.outputs.table import Table
from scenecap.results import Unsupported, nodes_above

FAILURE = ("bad.jpg", "bad.jpg: the file is empty")


def photos(folder, *names):
    for width, name in enumerate(names, 1):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (width, 1)).save(folder / name)
    return [str(folder / name) for name in names]


def test_pycocotools_loads_coco_results(tmp_path, make_result, written):
    from pycocotools.coco import COCO

    paths = photos(tmp_path, "COCO_val2014_000000000042.jpg", "000000000007.png")
    results = make_result(paths[0]), FAILURE, replace(make_result(paths[1]), captions=())
    (tmp_path / "results.json").write_text(written(CocoResults(paths, None), *results))
    truth = {"info": {}, "images": [{"id": 42}, {"id": 7}], "annotations": []}
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    loaded = COCO(tmp_path / "truth.json").loadRes(str(tmp_path / "results.json"))
    said = {image: [one["caption"] for one in anns] for image, anns in loaded.imgToAnns.items()}
    assert said == {42: ["Dogs and a ball."], 7: [""]}


def test_coco_ids_come_from_annotations_and_never_clash(tmp_path, make_result, written):
    paths = photos(tmp_path, "a/1.jpg", "b/1.jpg", "dog.jpg")
    with pytest.raises(DataError, match="both have the image_id 1"):
        CocoResults(paths, None)
    (entry,) = json.loads(written(CocoResults(paths[2:], None), make_result(paths[2])))
    assert entry["image_id"] == paths[2]
    listed = tmp_path / "truth.json"
    images = [{"id": 8, "file_name": "1.jpg"}, {"id": 9, "file_name": "b\\1.jpg"}]
    listed.write_text(json.dumps({"images": images}))
    entries = json.loads(written(CocoResults(paths[:2], listed), *map(make_result, paths[:2])))
    assert [entry["image_id"] for entry in entries] == [8, 9]
    with pytest.raises(DataError, match=r"dog.jpg: is not among the images"):
        CocoResults(paths, listed)
    listed.write_text("[]")
    with pytest.raises(DataError, match=r"truth.json: has no 'images'"):
        CocoResults(paths, listed)


@pytest.mark.parametrize(
    "names", [["deep/é b.png"], ["toy train.jpg", "z.jpg"], ["test/b.jpg", "train/c.jpg"]]
)
def test_the_printed_recipe_loads_the_image_folder(
    tmp_path, monkeypatch, make_result, written, names
):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    folder = tmp_path / "photos"
    paths = photos(folder, "a.jpg", *names)
    results = replace(make_result(paths[0]), captions=()), FAILURE, *map(make_result, paths[1:])
    (folder / "metadata.jsonl").write_text(written(Metadata(paths, folder), *results))
    (folder / "metadata.jsonl.settings").write_text("{}")
    (folder / "a.txt").write_text("A sidecar.")
    page = (Path(__file__).parents[2] / "docs/exports.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    rows = eval(re.search(r"^rows = (.*)", page, re.MULTILINE)[1], {"datasets": datasets})
    assert [(row["image"].width, row["text"], len(row["captions"])) for row in rows] == [
        (1, "", 0),
        *((width, "Dogs and a ball.", 2) for width, _ in enumerate(names, 2)),
    ]
    with pytest.raises(DataError, match=r"a.jpg: lies outside"):
        Metadata(paths, folder / "deep")


def test_csv_has_a_row_for_each_caption_answer_and_failure(make_result, written):
    absent = replace(make_result("b.jpg"), captions=(), not_found=("zebra", "cat"))
    text = written(Table(), make_result("a.jpg"), absent, FAILURE)
    first, second, third, fourth = csv.DictReader(io.StringIO(text))
    assert json.loads(first["nouns"])[1] == {"word": "ball", "box": [150, 60, 190, 80]}
    assert (second["path"], second["rank"], second["caption"]) == ("a.jpg", "2", "A second.")
    assert (third["caption"], third["not_found"]) == ("", "zebra, cat")
    assert (fourth["path"], fourth["error"]) == ("bad.jpg", "the file is empty")


@given(text=st.text('=+-@\t\r\n ,;"＝a', min_size=1))
def test_no_csv_cell_is_a_formula_and_no_text_is_lost(make_result, written, text):
    result = replace(make_result(text, text), not_found=(text,))
    table = written(Table(), result, (text, text))
    first, _, failed = rows = list(csv.DictReader(io.StringIO(table, newline="")))
    assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for r in rows for cell in r.values())
    assert first["path"].removeprefix("./") == text
    assert first["caption"].removeprefix("'") == failed["error"].removeprefix("'") == text


def test_label_studio_tasks(tmp_path, monkeypatch, make_result, written):
    monkeypatch.setenv("LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT", str(tmp_path))
    path = str(tmp_path / "x" / "a&b #é.jpg")
    (task,) = json.loads(written(LabelStudioTasks([path], "model"), make_result(path), FAILURE))
    assert parse_qs(urlsplit(task["data"]["image"]).query) == {"d": ["x/a&b #é.jpg"]}
    *boxes, captions = (region["value"] for region in task["predictions"][0]["result"])
    assert [box["rectanglelabels"] for box in boxes] == [["dog"], ["puppy"], ["ball"]]
    assert [boxes[2][side] for side in ("x", "y", "width", "height")] == [75, 60, 20, 20]
    assert captions["text"] == ["Dogs and a ball.", "A second."]
    assert [label["value"] for label in task["data"]["labels"]] == ["dog", "puppy", "ball", "bench"]
    with pytest.raises(DataError, match="lies outside LABEL_STUDIO"):
        LabelStudioTasks([str(tmp_path.parent / "a.jpg")], "model")


@given(st.integers(1, 20_000), st.integers(1, 20_000), st.tuples(*[st.floats(0, 1)] * 4))
def test_percent_boxes_stay_inside_and_convert_back(width, height, shares):
    (x1, x2), (y1, y2) = sorted(shares[:2]), sorted(shares[2:])
    box = x1 * width, y1 * height, x2 * width, y2 * height
    x, y, across, down = percent_box(box, width, height).values()
    assert 0 <= x <= x + across <= 100 + 1e-9
    assert 0 <= y <= y + down <= 100 + 1e-9
    back = np.array([x, y, x + across, y + down]) / 100 * [width, height, width, height]
    assert back == pytest.approx(box, abs=1e-6)


def parsed_by_kosmos(result, written):
    from transformers.models.kosmos2.processing_kosmos2 import (
        clean_text_and_extract_entities_with_bboxes,
    )

    record = json.loads(written(Grounded(), result, FAILURE))
    assert (record["format_version"], record["captions"][0]) == (1, record["text"])
    return clean_text_and_extract_entities_with_bboxes(record["text"])


def test_kosmos_2_parses_grounded_captions(make_result, written):
    result = make_result("a.jpg")
    text, (dogs, ball) = parsed_by_kosmos(result, written)
    assert (text, dogs[:2], ball[:2]) == ("Dogs and a ball.", ("Dogs", (0, 4)), ("ball", (11, 15)))
    boxes = np.array([node.box for node in result.graph.nodes[:3]]) / [200, 100, 200, 100]
    assert np.array(dogs[2] + ball[2]) == pytest.approx(boxes, abs=1 / 64 + 1e-9)


@pytest.mark.parametrize("box", [(0, 0, 200, 100), (200, 100, 200, 100), (-1, 50, 0, 101)])
def test_boxes_on_the_edge_stay_on_the_grid_and_text_is_no_markup(make_result, written, box):
    caption = Caption("<phrase> ball", 1, (), (Grounding("ball", (9, 13), 2, box, 1),))
    text, (ball,) = parsed_by_kosmos(replace(make_result("a.jpg"), captions=(caption,)), written)
    assert (text, ball[0]) == ("&lt;phrase&gt; ball", "ball")
    assert ball[2][0] == pytest.approx(np.array(box) / [200, 100, 200, 100], abs=1 / 24)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_gallery_holds_its_photos_and_places_its_boxes(make_result, written):
    page = Page(written(Gallery(), make_result("a.jpg")))
    (source,) = (own[key] for _, own in page.elements for key in ("src", "href") if key in own)
    data = base64.b64decode(source.removeprefix("data:image/jpeg;base64,"))
    assert Image.open(io.BytesIO(data)).size == (200, 100)
    *dogs, ball = (own["style"] for _, own in page.elements if own.get("class") == "box")
    assert len(dogs) == 2
    # The 2:1 photo lies 12.5 from the top of its 100 × 75 stage.
    assert list(map(float, re.findall(r"[\d.]+", ball))) == [75, 42.5, 20, 10]


@given(text=st.text("<>&\"'/=é ab", min_size=16))
@example(text='"><script>alert(1)</script><img src=x>')
def test_users_text_stays_text_in_the_gallery(make_result, written, text):
    def page(text):
        result = replace(make_result(text, text), not_found=(text,))
        html = written(Gallery(), result, (text, text))
        assert html.isascii()
        return Page(html)

    def structure(page):
        return [(tag, list(attributes)) for tag, attributes in page.elements]

    assert structure(page(text)) == structure(page("Dogs and a ball."))
    assert page(text).text.count(text) >= 5


def test_unsupported_nouns_are_shown_after_any_prefix(make_result, written):
    result = make_result("a.jpg")
    ball = result.captions[0].groundings[1]
    caption = Caption("Cats and a ball.", 1, (), (ball,), (Unsupported("Cats", (0, 4)),))
    result = with_prefix(replace(result, captions=(caption,)), "<b> ")
    assert written(PlainText(), result).splitlines()[1:] == [
        "  1.00  <b> Cats and a ball.",
        "        ball [150,60,190,80]",
        "        Unsupported: Cats (thing)",
    ]
    assert next(csv.DictReader(io.StringIO(written(Table(), result))))["unsupported"] == "Cats"
    page = written(Gallery(), result)
    assert '&lt;b&gt; <span class="unsupported">Cats</span>' in page
    assert "<b> Cats and a ball. Unsupported: Cats (thing)" in Page(page).text


def test_a_name_that_is_not_unicode_breaks_no_format(tmp_path, make_result, written):
    path = str(tmp_path / os.fsdecode(b"caf\xe9.jpg"))
    for layout in (Gallery(), Metadata([path], tmp_path), LabelStudioTasks([path], "m")):
        assert re.search(rb"caf(\\udce9|%E9)\.jpg", written(layout, make_result(path)).encode())


def test_an_interrupted_list_is_still_json(make_result):
    file = io.StringIO()
    with pytest.raises(KeyboardInterrupt), Stream(file, EditableGraphs()) as stream:
        stream.add(make_result("a.jpg"), None)
        raise KeyboardInterrupt
    (record,) = json.loads(file.getvalue())
    assert record["graph"] == make_result("a.jpg").to_dict()["graph"]
    assert record["format_version"] == 1


def test_a_graph_as_text(make_result, written):
    assert written(GraphText(), nodes_above(make_result("a.jpg"), 0.75)).splitlines() == [
        "a.jpg (200 x 100)",
        "  0.90  dog #0 [10,10,50,90]  brown",
        "  0.80  ball #2 [150,60,190,80]",
        "  0.50  dog #0 -> near -> ball #2",
    ]


def test_supervision_takes_the_named_nodes(make_result):
    import supervision

    result = make_result(None)
    found = result.to_supervision()
    assert found["class_name"].tolist() == ["dog", "puppy", "ball"]
    assert found["word"].tolist() == ["Dogs", "Dogs", "ball"]
    assert found[found.confidence == 0.8].xyxy.tolist() == [[150, 60, 190, 80]]
    drawn = supervision.BoxAnnotator().annotate(np.zeros((100, 200, 3), np.uint8), found)
    assert drawn[60, 170].any()
    assert result.to_supervision(all_nodes=True)["node"].tolist() == [0, 5, 2, 3]
    assert len(replace(result, captions=()).to_supervision()) == 0


def test_without_supervision_its_install_command_is_named(monkeypatch, make_result):
    monkeypatch.setitem(sys.modules, "supervision", None)
    with pytest.raises(ScenecapError, match="pip install supervision"):
        make_result(None).to_supervision()
