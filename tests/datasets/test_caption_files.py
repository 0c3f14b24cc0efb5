"""The formats that people keep their own captions in, saved as their programs save them."""

import csv
import json
import tempfile
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecap.datasets.load import read_dataset
from scenecap.errors import DataError
from scenecap.evaluation.given_captions import read_captions
from scenecap.evaluation.matching import match
from scenecap.evaluation.prediction_files import read_predictions
from scenecap.evaluation.predictions import Prediction
from scenecap.evaluation.references import read_references
from scenecap.outputs.image_folder import Metadata
from scenecap.outputs.layouts import Records
from scenecap.outputs.sidecars import Sidecars
from scenecap.outputs.table import Table
from scenecap.results import Caption, Graph, Result
from tests.datasets.own_data import (
    EXPECTED,
    FORMATS,
    HEADER,
    ROWS,
    lines,
    read,
    saved,
    table,
    write,
)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("encoding", "end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n\r\n")],
)
def test_every_format_in_every_encoding(tmp_path, name, encoding, end):
    if name == "sidecars":  # In these, blank lines part one caption's paragraphs.
        end = end[:2]
    assert read(saved(tmp_path, name, encoding, end)) == {"all": EXPECTED}


@pytest.mark.parametrize("name", ["csv", "tsv", "metadata.jsonl", "sidecars", "mapping"])
def test_evaluate_takes_them_on_both_sides(tmp_path, name):
    path = saved(tmp_path, name, "cp1252", "\r\n")
    predictions = read_predictions(path / name if name == "metadata.jsonl" else path)
    _, scenes = read_references(path, [prediction.photo for prediction in predictions])
    items = match(predictions, scenes).items
    assert [(i.prediction.captions[0], list(i.references)) for i in items] == [
        (texts[0], texts) for texts in EXPECTED.values()
    ]


@pytest.mark.parametrize("export", ["c.csv", "c.jsonl", "metadata.jsonl", "sidecars"])
def test_our_own_exports_read_back(tmp_path, monkeypatch, export):
    monkeypatch.chdir(tmp_path)
    said = EXPECTED | {"=c.jpg": ["=2 dogs", "-1 cat"], "=c.png": ["@home"]}
    results = [
        Result(name, 9, 9, tuple(Caption(text, 1, (), ()) for text in texts), Graph((), ()))
        for name, texts in said.items()
    ]
    names = [str(write(Path(name))) for name in said]
    if export == "sidecars":
        path, sidecars = tmp_path, Sidecars(names, "skip")
        for result in results:
            sidecars.add(result, None)
    else:
        layout = {"c.csv": Table(), "c.jsonl": Records()}.get(export) or Metadata(names, tmp_path)
        path = write(Path(export), layout.head + "".join(layout.entry(r, None) for r in results))
    assert read(path) == {"all": said}
    assert {p.photo: list(p.captions) for p in read_predictions(path)} == said


TABLES = {
    "semicolons": table([HEADER, *ROWS], ";"),
    "bars": table([("image_name", " comment"), *ROWS], "|"),
    "all quoted": table([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "old Mac": table([HEADER, *ROWS], lineterminator="\r"),
    "header spelling": table([(" File Name", "CAPTION "), *ROWS]),
    "title": "[draft] Photos, with captions\nBy me;;\n\n" + table([HEADER, *ROWS], ";"),
    "sep line": "sep=;\n" + table([HEADER, *ROWS], ";"),
    "empty rows": table([("", ""), HEADER, ROWS[0], (), (" ", ""), *ROWS[1:], ("", "")]),
    "empty columns": table([("", *row, "") for row in (HEADER, *ROWS)]),
    "other columns": table(
        [("id", "caption", "title", "Image"), *((i, t, "x", n) for i, (n, t) in enumerate(ROWS))]
    ),
    "joined files": table([HEADER, ROWS[0]]) + "\ufeff" + table([HEADER, *ROWS[1:]]),
    "no header": table(ROWS),
    "a title but no header": "My photos,\n\n" + table(ROWS),
    "only the caption's name is known": table([("Foto", "Caption"), *ROWS]),
    "a longer name": table([("image", "image_caption"), *ROWS]),
    "no header, tabs": "".join(f"{name}\t{text}\n" for name, text in ROWS),
    "numbered captions": table(
        [("photo", "Caption 1", "Caption 2"), ("a 1.jpg", *EXPECTED["a 1.jpg"]), (*ROWS[1], "")]
    ),
    "lists from pandas": table([HEADER, *EXPECTED.items()]),
    "path spellings": table([HEADER, ("./a 1.jpg", ROWS[0][1]), *ROWS[1:]]),
    "token file from a spreadsheet": table(
        [("image", "caption"), *((f"{n}#{i}", t) for i, (n, t) in enumerate(ROWS))], "\t"
    ),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables_as_people_save_them(tmp_path, form):
    assert read(write(tmp_path / "captions.txt", TABLES[form])) == {"all": EXPECTED}


def test_quotes_in_an_unquoted_tsv_are_text_and_formula_guards_are_not(tmp_path):
    text = "image\ttext\na.jpg\t\"Stop\" on a sign\nb.jpg\t'=2 dogs\nc.jpg\t'Tis a cat\n"
    expected = {"a.jpg": ['"Stop" on a sign'], "b.jpg": ["=2 dogs"], "c.jpg": ["'Tis a cat"]}
    assert read(write(tmp_path / "c.tsv", text)) == {"all": expected}


def test_ids_keep_one_spelling(tmp_path):
    path = write(tmp_path / "c.csv", "image_id,file_name,caption\n42.0,dog.jpg,A dog\n")
    assert read_predictions(path) == [Prediction("42", ("A dog",))]
    assert read_dataset(path)["all"][0].id == "42"
    coco = {"images": [{"id": 42.0}], "annotations": [{"image_id": 42, "caption": "A dog"}]}
    assert read_dataset(write(tmp_path / "c.json", json.dumps(coco)))["all"][0].id == "42"
    tokens = write(tmp_path / "c.txt", "a.jpg#0\tA dog\na.png#0\tA cat\nb.jpg#0\tA hen")
    assert [scene.id for scene in read_dataset(tokens)["all"]] == ["a.jpg", "a.png", "b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file,caption\n", "no rows"),
        ("x,y,z\na.jpg,1,A dog\n", "no header"),
        ("file_name,split\na.jpg,train\n", "line 1: no caption column among 'file_name, split'"),
        ("Birds\nFoto;Autor\n;\na.jpg;Ann Lee\n", "line 2: no caption column"),
        ("label\timage\tyear\ndog\ta.jpg\t1999\n", "line 1: no caption column"),
        ("file,label,notes\na.jpg,dog\n", "no caption column"),
        ("file_name\na.jpg\n", "no caption column"),
        ("file,text,description\na.jpg,A dog,A cat\n", "line 1: .*'text' or 'description'"),
        ("image,photo,text\na.jpg,b.jpg,A dog\n", "'image' or 'photo'"),
        ("file,caption\na.jpg,A dog, running\n", "line 2: 3 cells"),
        ("file,caption\na.jpg,A dog\nruns\n", "line 3: 'runs' is not a photo"),
        ("file,caption\na.jpg,A dog\n,A cat\n", "line 3: the photo's cell is empty"),
        ('file,caption\na.jpg,"A dog\nb.jpg,A cat\n', "line 2: a quote"),
        ('file\tcaption\na.jpg\t"A dog\nb.jpg\tA cat"\n', "line 2: a quote is not closed"),
        ('id\tcaption\n1\t"A dog\n2\tA cat"\n', "line 2: a quote is not closed"),
        ("image_id,caption\n1.00027E+09,A dog\n", "rounded"),
        ("file,caption,split\na.jpg,A dog,train\nb.jpg,A cat,\n", "line 3: the split ''"),
        ("file,caption,split\na.jpg,A dog,train\na.jpg,A cat,val\n", "both train and val"),
        ("file,caption,image_id\na.jpg,A dog,1\nb.jpg,A cat,1\n", "both have the id 1"),
        ('{"file_name": "a.jpg", "label": "dog"}', "no record has a 'text'"),
        ('{"file_name": "a.jpg", "text": "A"}\n{"text": "B"}', "line 2: no 'file_name'"),
        ('{"file_name": "a.jpg", "text": 3}', "line 1: .* not text"),
        ('{"file_name": "a.jpg", "text": "B", "captions": ["A"]}', "only the right field"),
        ("[" * 100_000, "not valid JSON"),
        (b"PK\x03\x04\x14\0", "save it as CSV"),
        ("file,caption".encode("utf-16-le"), "save it as UTF-8"),
        ("file,caption".encode("utf-16")[:-1], "cut off"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_ambiguous_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(DataError, match=f"odd.*{cause}"):
        read_dataset(write(tmp_path / "odd", content))


def test_splits_come_from_a_column_or_from_folders(tmp_path):
    expected = {"train": {"train/a.jpg": ["A dog"]}, "val": {"valid/a.jpg": ["A cat"]}}
    rows = [("train\\a.jpg", "A dog", "Train"), ("valid/a.jpg", "A cat", "validation")]
    assert read(write(tmp_path / "c.csv", table([(*HEADER, "Split"), *rows]))) == expected
    for part, text in (("train", "A dog"), ("valid", "A cat")):
        record = {"file_name": "a.jpg", "text": text}
        write(tmp_path / "hub" / part / "metadata.jsonl", lines([record]))
        write(tmp_path / "side" / part / "a.jpg")
        write(tmp_path / "side" / part / "a.txt", text)
    assert read(tmp_path / "hub") == read(tmp_path / "side") == expected
    assert list(read_dataset(tmp_path / "hub", ("val", "test"))) == ["val"]


def test_kohyas_metadata_is_read_on_both_sides(tmp_path):
    entries = {"a": {"caption": "A dog", "tags": "dog, grass"}, "b": {"tags": "cat"}}
    path = write(tmp_path / "meta_cap.json", json.dumps(entries))
    assert read(path) == {"all": {"a": ["A dog"], "b": []}}
    assert read_predictions(path) == [Prediction("a", ("A dog",))]
    with pytest.raises(DataError, match="no photo with a 'caption'"):
        read(write(path, json.dumps({"b": entries["b"]})))


@pytest.mark.parametrize("nothing", [None, float("nan")])
def test_a_null_caption_is_an_empty_one(tmp_path, nothing):
    texts = [nothing, "A dog"]
    karpathy = {"filename": "a.jpg", "split": "val", "sentences": [{"raw": t} for t in texts]}
    for document in (
        {"annotations": [{"image_id": "a.jpg", "caption": text} for text in texts]},
        {"images": [karpathy]},
        {"a.jpg": texts},
        [{"file_name": "a.jpg", "text": text} for text in texts],
    ):
        path = write(tmp_path / "c.json", json.dumps(document))
        assert list(read(path).values()) == [{"a.jpg": ["", "A dog"]}]
    assert [prediction.captions for prediction in read_predictions(path)] == [("",), ("A dog",)]


@pytest.mark.parametrize("reader", [read, read_predictions, read_captions])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_json_lines_are_not_held_in_memory(tmp_path, reader, encoding):
    records = ({"path": f"{n}.jpg", "captions": ["A"], "graph": "x" * 20_000} for n in range(200))
    path = write(tmp_path / "c.jsonl", lines(records), encoding)
    tracemalloc.start()
    found = reader(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found["all"] if reader is read else found) == 200
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize("reader", [read, read_predictions, read_captions])
def test_the_writing_in_a_photo_is_never_its_caption(tmp_path, reader):
    record = {"path": "a.jpg", "text": [{"text": "STOP", "box": [0, 0, 9, 9], "score": 1}]}
    found = str(reader(write(tmp_path / "c.jsonl", lines([record | {"captions": ["A sign"]}]))))
    assert "A sign" in found and "STOP" not in found
    with pytest.raises(DataError, match="'caption'"):
        reader(write(tmp_path / "c.jsonl", lines([record])))


CAPTIONS = st.text('ab ,;|\t\n"é😀\u2028', min_size=1, max_size=12).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(st.sampled_from(["a.jpg", "b, c.png", "d;e.jpg"]), CAPTIONS), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_table_reads_back_as_it_was_written(rows, delimiter, encoding, quoting):
    text = table([HEADER, *rows], delimiter, quoting=quoting, lineterminator="\r\n")
    expected = {name: [text for photo, text in rows if photo == name] for name, _ in rows}
    with tempfile.TemporaryDirectory() as folder:
        assert read(write(Path(folder, "c.csv"), text, encoding)) == {"all": expected}


@pytest.mark.parametrize("name", ["csv", "token", "records", "coco", "metadata.jsonl"])
@given(st.integers(0, 250), st.integers(0, 30), st.binary(max_size=3))
def test_a_damaged_file_gives_scenes_or_an_error_that_names_it(name, start, length, patch):
    ((file, text),) = FORMATS[name].items()
    data = text.encode()
    with tempfile.TemporaryDirectory() as folder:
        path = write(Path(folder, file), data[:start] + patch + data[start + length :])
        for reader in (read_dataset, read_predictions):
            try:
                assert reader(path)
            except DataError as error:
                assert str(path) in str(error)
