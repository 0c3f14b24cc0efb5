import json
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenecap.datasets.entities import parse_sentence
from scenecap.datasets.load import locate_photos, read_dataset
from scenecap.datasets.scenes import Instance, Phrase
from scenecap.errors import DataError

XML = """<annotation><size><width>200</width><height>100</height></size>
<object><name>1</name><name>2</name>
<bndbox><xmin>1</xmin><ymin>51</ymin><xmax>50</xmax><ymax>100</ymax></bndbox></object>
<object><name>3</name><scene>1</scene></object></annotation>"""
CAPTIONS = {
    "images": [{"id": 42, "file_name": "dog.jpg", "width": 200, "height": 100}],
    "annotations": [{"image_id": "42", "caption": "A dog\nruns."}],
}


def write(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        (content if isinstance(content, str) else json.dumps(content)).encode(encoding)
    )
    return path


def texts(splits):
    return {n: {s.id: [r.text for r in s.references] for s in group} for n, group in splits.items()}


def test_coco_folder_with_instances(tmp_path):
    write(tmp_path / "annotations/captions_val2014.json", CAPTIONS)
    boxes = [{"image_id": 42, "category_id": 7, "bbox": [50, 50, 100, 25]}]
    instances = CAPTIONS | {"annotations": boxes, "categories": [{"id": 7, "name": "dog"}]}
    write(tmp_path / "annotations/instances_val2014.json", instances)
    splits = read_dataset(tmp_path)
    assert texts(splits) == {"val": {"42": ["A dog\nruns."]}}
    assert splits["val"][0].instances == (Instance("dog", (0.25, 0.5, 0.75, 0.75)),)
    photo = write(tmp_path / "val2014/dog.webp", "")
    assert locate_photos(splits, tmp_path)["val"][0].path == photo


def test_karpathy_trains_on_restval_and_prefers_coco_ids(tmp_path):
    images = [
        {"filepath": "val2014", "filename": "a.jpg", "split": "restval", "imgid": 0, "cocoid": 9},
        {"filename": "b.jpg", "split": "test", "imgid": 1},
    ]
    sentences = {"sentences": [{"raw": "A dog.", "tokens": ["a", "dog"]}]}
    write(tmp_path / "dataset_coco.json", {"images": [image | sentences for image in images]})
    splits = read_dataset(tmp_path)
    assert texts(splits) == {"train": {"9": ["A dog."]}, "test": {"1": ["A dog."]}}
    assert splits["train"][0].file_name == "val2014/a.jpg"
    assert list(read_dataset(tmp_path, ("test",))) == ["test"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_token_file(tmp_path, encoding, end):
    lines = ["a.jpg#0\tA #1 dog\u2028runs\rfar", "", "b.jpg#0\tA café", "a.jpg#1\tTwo", ""]
    path = write(tmp_path / "Flickr8k.token.txt", end.join(lines), encoding)
    expected = {"a": ["A #1 dog\u2028runs\rfar", "Two"], "b": ["A café"]}
    assert texts(read_dataset(path)) == {"all": expected}
    write(tmp_path / "Flickr_8k.devImages.txt", f"b.jpg{end}", encoding)
    assert texts(read_dataset(tmp_path)) == {"val": {"b": ["A café"]}}


def test_plain_mapping(tmp_path):
    path = write(tmp_path / "references", {"7": ["a", "b"]})
    assert texts(read_dataset(path)) == {"all": {"7": ["a", "b"]}}


def test_entities_folder_and_archive_agree(tmp_path):
    write(tmp_path / "open/Sentences/5.txt", "[/EN#2/people A man] in [/EN#3/scene/other town] .\n")
    write(tmp_path / "open/Annotations/5.xml", XML)
    (scene,) = read_dataset(tmp_path / "open")["all"]
    assert (scene.size, scene.references[0].text) == ((200, 100), "A man in town .")
    assert scene.references[0].phrases == (
        Phrase(0, 2, "2", "people", ((0, 0.5, 0.25, 1),)),
        Phrase(3, 4, "3", "scene", ()),
    )
    with tarfile.open(tmp_path / "entities.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "open", "data")
    write(tmp_path / "test.txt", "5\n")
    assert read_dataset(tmp_path) == {"test": [scene]}
    write(tmp_path / "test.txt", "5\n6\n")
    with pytest.raises(DataError, match=r"6\.txt: missing"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ('{"images": [', "not valid JSON"),
        ([{"image_id": 1, "caption": "a"}], "predictions"),
        ({"images": []}, "no 'annotations' field"),
        (CAPTIONS | {"images": CAPTIONS["images"] * 2}, "two photos have the id 42"),
        (CAPTIONS | {"images": [{"id": 1}]}, "not listed"),
        ({"annotations": [{"image_id": 1, "caption": 3}]}, "not text"),
        ({"images": [{"sentences": [], "split": "all"}]}, "'all' is not train"),
        ({"images": [{"sentences": [], "split": "val"}]}, "no 'filename' field"),
        ("a.jpg#0\tA dog\nruns", "line 2"),
        ("a.jpg#0\tA dog\tchecked", "line 1"),
        ("a.jpg#0\tA dog\na.jpg#0\tA cat", "twice"),
        (CAPTIONS | {"images": [{"id": 42, "width": "n/a", "height": 1}]}, "size of photo 42"),
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(DataError, match=f"odd.*{cause}"):
        read_dataset(write(tmp_path / "odd", content, "latin-1"))


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.booleans(), st.lists(st.text("ab/#'é", min_size=1), min_size=1))))
def test_phrases_index_the_words_that_they_marked(parts):
    line = " ".join(f"[/EN#1/x {' '.join(w)}]" if marked else " ".join(w) for marked, w in parts)
    reference = parse_sentence(line, {})
    found = [reference.text.split()[phrase.start : phrase.end] for phrase in reference.phrases]
    assert found == [words for marked, words in parts if marked]
