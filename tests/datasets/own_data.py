"""Three captions of two photos, in each format that people keep their own in."""

import csv
import io
import json

from scenecap.datasets.load import read_dataset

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
