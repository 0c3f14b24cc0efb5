"""The formats that people keep their own captions in, saved as their programs save them."""

import csv
import io
import json
import tempfile
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecap.datasets.load import locate_photos, read_dataset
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
from scenecap.training.data import gather

ROWS = [
    ("a 1.jpg", 'A café, with a "red" door.'),
    ("b.jpg", "A man’s hat; blue | green"),
    ("a 1.jpg", "Two dogs run"),
]
EXPECTED = {"a 1.jpg": [ROWS[0][1], ROWS[2][1]], "b.jpg": [ROWS[1][1]]}
HEADER = ("file_name", "caption")


def write(path, text="", encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
    return path


def table(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **{"lineterminator": "\n"} | options).writerows(rows)
    return text.getvalue()


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def read(path):
    return {
        split: {scene.file_name: [r.text for r in scene.references] for scene in scenes}
        for split, scenes in read_dataset(path).items()
    }


FORMATS = {
    "csv": {"c.csv": table([HEADER, *ROWS])},
    "tsv": {"c.tsv": table([HEADER, *ROWS], "\t")},
    "records": {"c.json": json.dumps([{"image": n, "caption": t} for n, t in ROWS], indent=1)},
    "token": {"c.txt": "".join(f"{n}#{i}\t{t}\n" for i, (n, t) in enumerate(ROWS))},
    "mapping": {"c.json": json.dumps(EXPECTED, ensure_ascii=False, indent=1)},
    "coco": {
        "c.json": json.dumps(
            {
                "images": [{"id": name, "file_name": name} for name in EXPECTED],
                "annotations": [{"image_id": name, "caption": text} for name, text in ROWS],
            },
            ensure_ascii=False,
        )
    },
    "metadata.jsonl": {"metadata.jsonl": lines({"file_name": n, "text": t} for n, t in ROWS)},
    "metadata.csv": {"metadata.csv": table([("file_name", "text"), *ROWS])},
    "sidecars": {f"{name[:-4]}.txt": "\n".join(texts) for name, texts in EXPECTED.items()},
    "entities": {f"Sentences/{name[:-4]}.txt": "\n".join(t) for name, t in EXPECTED.items()},
}


def saved(folder, name, encoding="utf-8", end="\n"):
    for photo in EXPECTED:
        write(folder / photo)
    for file, text in FORMATS[name].items():
        path = write(folder / file, text.replace("\n", end), encoding)
    return path if path.stem == "c" else folder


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


def test_an_assumed_encoding_is_announced_once_with_a_word_to_check(tmp_path, caplog):
    read(saved(tmp_path, "sidecars"))
    assert not caplog.records
    read(saved(tmp_path, "sidecars", "cp1252"))
    (notice,) = caplog.messages
    assert all(part in notice for part in ("a 1.txt", "Windows-1252", "'café'", "1 more"))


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


def test_sidecars_belong_to_one_photo_each(tmp_path, caplog):
    for name in ("a.jpg", "a.png", "B.JPG", "bare.jpg", "._a.txt"):
        write(tmp_path / name)
    for name, text in (("a.txt", "A dog"), ("b.TXT", "A hen"), ("notes.txt", "To do")):
        write(tmp_path / name, text)
    with pytest.raises(DataError, match=r"a\.txt: could be of a\.jpg or a\.png"):
        read(tmp_path)
    write(tmp_path / "a.png.txt", "A cat")
    expected = {"B.JPG": ["A hen"], "a.jpg": ["A dog"], "a.png": ["A cat"], "bare.jpg": []}
    assert read(tmp_path) == {"all": expected}
    assert "notes.txt" in caplog.text
    write(tmp_path / "bare.txt", "0 0.5 0.5 0.2 0.1\n")
    with pytest.raises(DataError, match=r"bare\.txt: .* not captions"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A pizza.\r\n\r\nIt is hot.\r\n", ["A pizza. It is hot."]),
        ("Overview:\nA pizza.", ["Overview: A pizza."]),
        ("A meal\n- pizza\n- tea", ["A meal - pizza - tea"]),
        ("\nA pizza.\nA plate.\n\n", ["A pizza.", "A plate."]),
    ],
)
def test_a_sidecar_of_several_lines_says_how_it_was_read(tmp_path, caplog, text, expected):
    caplog.set_level("INFO")
    write(tmp_path / "a.jpg")
    write(tmp_path / "a.txt", text)
    assert read(tmp_path) == {"all": {"a.jpg": expected}}
    (notice,) = caplog.messages
    assert "a.txt" in notice and ("one caption" in notice) == (len(expected) == 1)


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


def test_caption_files_are_sidecars_too(tmp_path, caplog):
    for name in ("a.jpg", "b.jpg", "c.jpg"):
        write(tmp_path / name)
    for name, text in (("a.caption", "A dog\nA pet"), ("b.jpg.CAPTION", "A cat")):
        write(tmp_path / name, text)
    expected = {"a.jpg": ["A dog", "A pet"], "b.jpg": ["A cat"], "c.jpg": []}
    assert read(tmp_path) == {"all": expected}
    assert read_predictions(tmp_path)[0].captions == ("A dog", "A pet")
    assert not caplog.records
    write(tmp_path / "b.txt", "A hen")
    assert read(tmp_path) == {"all": expected | {"b.jpg": ["A hen"]}}
    assert "have a .txt file too and are left out, such as b.jpg.CAPTION" in caplog.text


@pytest.mark.parametrize("name", ["sidecars", "metadata.jsonl"])
def test_a_systems_copies_are_no_part_of_a_dataset(tmp_path, caplog, name):
    for folder in ("kept", "#recycle"):
        saved(tmp_path / folder, name)
    assert read(tmp_path) == {"all": {f"kept/{photo}": texts for photo, texts in EXPECTED.items()}}
    assert not caplog.records


@pytest.mark.parametrize("ending", [".txt", ".caption"])
def test_sidecars_in_a_folder_of_their_own(tmp_path, ending):
    photos = [write(tmp_path / "photos" / name) for name in ("a.png", "v1.2.jpg")]
    for name in (f"a{ending}", f"v1.2{ending}"):
        write(tmp_path / "texts" / name, "A dog")
    splits = locate_photos(read_dataset(tmp_path / "texts"), tmp_path, tmp_path / "photos")
    assert [scene.path for scene in splits["all"]] == photos


def test_a_folder_says_which_captions_it_does_not_read(tmp_path, caplog):
    write(tmp_path / "a.jpg")
    write(tmp_path / "captions.csv", "file,caption\na.jpg,A hen")
    with pytest.raises(DataError, match=r"captions\.csv, name that file"):
        read(tmp_path)
    write(tmp_path / "a.txt", "A cat")
    write(tmp_path / "metadata.jsonl", lines([{"file_name": "a.jpg", "text": "A dog"}]))
    assert read(tmp_path) == {"all": {"a.jpg": ["A dog"]}}
    assert "not its .txt sidecars" in caplog.text


@pytest.mark.parametrize(
    ("named", "expected"),
    [
        (["C:\\old\\cats\\1.jpg", "C:\\old\\dogs\\1.jpg"], ["cats/1.jpg", "dogs/1.jpg"]),
        (["/old/cats/1.jpg", "/old/hens/1.jpg"], ["cats/1.jpg", None]),
        (["photos/cats/1.jpg", "Dogs/1.JPG"], ["cats/1.jpg", "dogs/1.jpg"]),
        (["cafe\u0301.jpg", "x" * 300 + ".jpg"], ["[2]/café.jpg", None]),
        (["[2]/café.png"], ["[2]/café.jpg"]),
        (["café.png", "café.jpg"], [None, "[2]/café.jpg"]),
    ],
)
def test_photos_are_found_after_a_move_and_never_mixed_up(tmp_path, named, expected):
    folder = tmp_path / "photos"
    for name in ("cats/1.jpg", "dogs/1.jpg", "[2]/café.jpg"):
        write(folder / name)
    path = write(tmp_path / "c.csv", table([HEADER, *((name, "A pet") for name in named)]))
    scenes = locate_photos(read_dataset(path), path, folder)["all"]
    assert [scene.path for scene in scenes] == [name and folder / name for name in expected]


def test_a_name_that_fits_two_photos_is_refused(tmp_path):
    for name in ("cats/1.jpg", "dogs/1.jpg"):
        write(tmp_path / name)
    with pytest.raises(DataError, match=r"cats/1\.jpg or .*dogs/1\.jpg"):
        gather([write(tmp_path / "c.csv", "1.jpg,A pet")], None, None, texts=False)


def test_training_holds_out_whole_photos_and_reports_problems_first(tmp_path, caplog):
    rows = [(f"{n}.jpg", f"Caption {c}") for c in "ab" for n in range(30)]
    rows += [("gone.jpg", "A dog"), ("blank.jpg", " ")]
    rows += [(f"{n}.jpg", "very " * 50) for n in range(3)]
    for name in {name for name, _ in rows} - {"gone.jpg"}:
        write(tmp_path / name)
    corpus = gather([write(tmp_path / "c.csv", table([HEADER, *rows]))], None, None, texts=False)
    assert (len(corpus.train), len(corpus.val)) == (27, 3)
    assert not {scene.path for scene in corpus.train} & {scene.path for scene in corpus.val}
    for problem in ("not found and are left out: gone.jpg", "left out: blank.jpg", "long caption"):
        assert problem in caplog.text


def test_training_says_what_a_dataset_lacks(tmp_path):
    write(tmp_path / "a.jpg")
    for text, cause in (
        ("file,caption,split\na.jpg,A dog,test", "no photos in a train split"),
        ("file,caption\na.jpg,...", "no caption with a word"),
    ):
        with pytest.raises(DataError, match=cause):
            gather([write(tmp_path / "c.csv", text)], None, None, texts=False)


def test_validation_photos_may_lie_outside_images(tmp_path):
    write(tmp_path / "photos/x.jpg")
    train = write(tmp_path / "c.csv", "x.jpg,A dog")
    val = saved(tmp_path / "val", "sidecars")
    corpus = gather([train], tmp_path / "photos", val, texts=False)
    assert [scene.path for scene in corpus.val] == [val / name for name in EXPECTED]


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
