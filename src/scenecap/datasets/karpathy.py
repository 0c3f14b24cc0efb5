"""Karpathy's split files: dataset_coco.json, dataset_flickr30k.json and dataset_flickr8k.json."""

from pathlib import Path, PurePosixPath
from typing import Any

from scenecap.datasets.rows import caption_texts, split_named
from scenecap.datasets.scenes import Reference, Scene, Splits
from scenecap.errors import DataError, quoted
from scenecap.files.text import id_text


def is_karpathy(document: Any) -> bool:
    images = document.get("images") if isinstance(document, dict) else None
    return isinstance(images, list) and any(
        isinstance(image, dict) and "sentences" in image for image in images[:1]
    )


def _scene(image: dict[str, Any]) -> Scene:
    name = PurePosixPath(image.get("filepath", ""), image["filename"])
    texts = [s["raw"] if "raw" in s else " ".join(s["tokens"]) for s in image["sentences"]]
    photo_id = next((image[k] for k in ("cocoid", "imgid") if image.get(k) is not None), name.stem)
    return Scene(id_text(photo_id), str(name), tuple(map(Reference, caption_texts(texts))))


def karpathy_splits(document: Any, path: Path, wanted: tuple[str, ...]) -> Splits:
    """The `wanted` splits of the parsed file at `path`. A photo's id is its cocoid or imgid."""
    splits: Splits = {}
    ids = set()
    try:
        for image in document["images"]:
            if (split := split_named(image["split"])) is None:
                raise DataError(f"{path}: {quoted(image['split'])} is not train, val or test")
            if split in wanted:
                scene = _scene(image)
                if scene.id in ids:
                    raise DataError(f"{path}: two photos have the id {scene.id}")
                ids.add(scene.id)
                splits.setdefault(split, []).append(scene)
    except KeyError as error:
        raise DataError(f"{path}: not a Karpathy split file: no {error} field") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise DataError(f"{path}: not a Karpathy split file ({error})") from error
    return splits
