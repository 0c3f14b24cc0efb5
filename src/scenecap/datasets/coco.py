"""COCO's JSON format: a captions file, and the instances file beside it where there is one."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from scenecap.datasets.rows import caption_texts, lacks_caption
from scenecap.datasets.scenes import SPLIT_NAMES, Instance, Reference, Scene, Splits
from scenecap.errors import DataError
from scenecap.files.text import id_text, read_json
from scenecap.graph.boxes import scale_box


def read_instances(path: Path) -> dict[str, list[Instance]]:
    """The labelled boxes of every photo that an instances file lists, by photo id."""
    document = read_json(path)
    try:
        labels = {category["id"]: category["name"] for category in document["categories"]}
        images = {id_text(image["id"]): image for image in document["images"]}
        found: dict[str, list[Instance]] = {image_id: [] for image_id in images}
        for annotation in document["annotations"]:
            image_id = id_text(annotation["image_id"])
            image, (x, y, w, h) = images[image_id], annotation["bbox"]
            box = scale_box((x, y, x + w, y + h), 1 / image["width"], 1 / image["height"])
            found[image_id].append(Instance(labels[annotation["category_id"]], box))
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise DataError(f"{path}: not a COCO instances file ({error!r})") from error
    return found


def _size(image: dict[str, Any], path: Path) -> tuple[int, int] | None:
    if image.get("width") is None:
        return None
    try:
        return round(float(image["width"])), round(float(image["height"]))
    except (ValueError, TypeError, OverflowError) as error:
        raise DataError(f"{path}: the size of photo {image['id']} is not two numbers") from error


def _references(value: Any, photo: object, path: Path) -> tuple[Reference, ...]:
    try:
        return tuple(map(Reference, caption_texts(value)))
    except ValueError as error:
        raise DataError(f"{path}, photo {photo}: {error}") from error


def _mapped_scenes(document: dict[str, Any], path: Path) -> list[Scene]:
    """Each photo with its captions, as the COCO scorers take references and kohya keeps them."""
    if all(map(lacks_caption, document.values())):
        raise DataError(f"{path}: has no 'annotations', and no photo with a 'caption'")
    return [
        Scene(key, key, () if lacks_caption(value) else _references(value, key, path))
        for key, value in document.items()
    ]


def coco_scenes(document: Any, path: Path) -> list[Scene]:
    """The scenes of the parsed captions file at `path`."""
    if not isinstance(document, dict):
        raise DataError(f"{path}: a list, like a file of predictions; not a COCO captions file")
    if document.keys().isdisjoint(("images", "annotations")):
        return _mapped_scenes(document, path)
    beside = path.with_name(path.name.replace("captions", "instances", 1))
    instances = read_instances(beside) if beside != path and beside.exists() else {}
    try:
        references: dict[str, list[Reference]] = defaultdict(list)
        for annotation in document["annotations"]:
            key = id_text(annotation["image_id"])
            references[key] += _references(annotation["caption"], key, path)
        scenes: dict[str, Scene] = {}
        for image in document.get("images") or [{"id": key} for key in references]:
            key = id_text(image["id"])
            if key in scenes:
                raise DataError(f"{path}: two photos have the id {key}")
            scenes[key] = Scene(
                id=key,
                file_name=str(image.get("file_name", key)),
                references=tuple(references.pop(key, ())),
                size=_size(image, path),
                instances=tuple(instances[key]) if key in instances else None,
            )
    except KeyError as error:
        raise DataError(
            f"{path}: not a COCO captions file, or an entry of it is incomplete: no {error} field"
        ) from error
    except (TypeError, AttributeError) as error:
        raise DataError(f"{path}: not a COCO captions file ({error})") from error
    if references:
        raise DataError(
            f"{path}: {len(references)} photos have captions but are not listed under 'images', "
            f"such as {next(iter(references))}"
        )
    return list(scenes.values())


def coco_files(folder: Path, split: str) -> list[Path]:
    pattern = f"captions_{split}*.json*"
    return sorted([*folder.glob(pattern), *folder.glob(f"annotations/{pattern}")])


def read_coco_folder(folder: Path, wanted: tuple[str, ...] = SPLIT_NAMES) -> Splits:
    """Splits from `captions_SPLIT*.json` in the folder or in its `annotations/`."""
    splits: Splits = {}
    for split in wanted:
        files = coco_files(folder, split)
        if len(files) > 1:
            # COCO's 2014 and 2017 splits overlap: merging them would put val photos into train.
            names = ", ".join(file.name for file in files)
            raise DataError(f"{folder}: several files for the {split} split ({names}); name one")
        if files:
            splits[split] = coco_scenes(read_json(files[0]), files[0])
    return splits
