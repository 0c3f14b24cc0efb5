"""Find the photos that a dataset names."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from scenecap.datasets.folders import folded, is_photo_name
from scenecap.datasets.scenes import Scene, Splits
from scenecap.errors import DataError
from scenecap.photos.finding import find_photos


def _keys(name: str) -> list[tuple[str, str]]:
    """Ever looser keys for a file's name."""
    stem = name.rpartition(".")[0] if is_photo_name(name) else name
    return [("name", name), ("folded", folded(name)), ("stem", stem), ("any", folded(stem))]


def _old_root(names: Iterable[str]) -> tuple[str, ...]:
    """The folder that absolute paths share, which is where the photos were before a move."""
    outside = [name for name in names if PureWindowsPath(name).root or name.startswith("../")]
    levels = zip(*(name.split("/")[:-1] for name in outside), strict=False)
    return tuple(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))


def locate_photos(splits: Splits, dataset: Path, images: Path | None = None) -> Splits:
    """Set each scene's `path`, searching `images` or else the dataset's own folder.

    A photo is found by its path, then by its file name at any depth, then by that name in another
    letter case or with another extension. A name that fits several files is an error.
    """
    folder = images or (dataset if dataset.is_dir() else dataset.parent)
    if images is None and folder.name == "annotations":
        folder = folder.parent
    if not folder.is_dir():
        raise DataError(f"{folder}: no such folder")
    names = {
        s.file_name: s.file_name.replace("\\", "/") for group in splits.values() for s in group
    }
    # Not Path.is_file, which raises for a name that is too long or forbidden.
    paths = {n: folder / s for n, s in names.items() if os.path.isfile(folder / s)}  # noqa: PTH113
    lost = {name: spelt for name, spelt in names.items() if name not in paths}

    index: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for path in find_photos(folder) if lost else ():
        for key in _keys(path.name):
            index[key].append(path)
    root, base, taken = _old_root(lost.values()), folder.resolve(), set(paths.values())

    def fits(path: Path, parents: list[str]) -> bool:
        below = path.parent.relative_to(folder).parts
        return any(
            list(map(folded, (*above.parts, *below)[-len(parents) :])) == parents
            for above in (folder, base)
        )

    for level in range(len(_keys(""))):
        # A file that one name fits closely is not a loose fit for another, missing, photo.
        closer = set(taken)
        for name, spelt in list(lost.items()):
            *parts, last = spelt.split("/")
            parts = parts[len(root) :] if tuple(parts[: len(root)]) == root else parts
            parents = [
                folded(p) for p in posixpath.normpath("/".join(parts)).split("/") if p != "."
            ]
            found = [
                path
                for path in index.get(_keys(last)[level], ())
                if (not parents or fits(path, parents)) and not (level and path in closer)
            ]
            if len(found) > 1:
                raise DataError(
                    f"{dataset}: {name} could be {found[0]} or {found[1]}; "
                    "pass the folder as --images"
                )
            if found:
                paths[name] = found[0]
                taken.add(found[0])
                del lost[name]

    def located(scene: Scene) -> Scene:
        return replace(scene, path=paths.get(scene.file_name))

    return {split: list(map(located, scenes)) for split, scenes in splits.items()}
