"""The resumable caches of backbone tokens and of scene graphs."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from scenecap.datasets.scenes import Scene
from scenecap.datasets.store import TensorStore, photo_bytes, photo_key
from scenecap.errors import DataError, PhotoError
from scenecap.files.writing import cache_home
from scenecap.graph.scene_graph import Objects, SceneGraph
from scenecap.photos.reading import load_photo
from scenecap.runtime.progress import progress
from scenecap.runtime.threads import current_threads
from scenecap.vision.backbone import BackboneSettings
from scenecap.vision.heads import GraphHeads
from scenecap.vision.seen import Seen
from scenecap.vlm.smolvlm.runtimes import EncoderSettings

log = logging.getLogger(__name__)
T = TypeVar("T")
R = TypeVar("R")
SEEN_SIDE = 1000
_GRAPH_VERSION = 1
"""Raised whenever the same heads would give another graph."""
_PROBABILITIES = "chances"
"""The stored name of `Objects.probabilities`."""


def in_parallel(work: Callable[[T], R], items: Sequence[T], what: str) -> Iterator[R]:
    """One item per core, which is faster than spreading each small product over all cores."""
    threads, torch = current_threads(), sys.modules.get("torch")
    if torch:
        torch.set_num_threads(1)
    pool = ThreadPoolExecutor(threads)
    try:
        yield from progress(pool.map(work, items), len(items), what)
    finally:
        pool.shutdown(cancel_futures=True)
        if torch:
            torch.set_num_threads(threads)


def photo_of(scene: Scene) -> Path:
    if scene.path is None:
        raise PhotoError(f"{scene.file_name}: not found")
    return scene.path


class TokenCache:
    """A vision encoder's tokens. The detector's take 400 kB a photo, so not all runs keep them."""

    def __init__(self, settings: BackboneSettings | EncoderSettings, keep: bool) -> None:
        self._settings, self._keep = settings, keep
        self._store = TensorStore(cache_home() / "tokens" / settings.name)
        self._backbone: Callable[[Image.Image], np.ndarray] | None = None
        self._loading = threading.Lock()

    def tokens(self, path: Path) -> np.ndarray:
        return self.tokens_of(photo_bytes(path), str(path))

    def tokens_of(self, data: bytes, name: str) -> np.ndarray:
        key = photo_key(data)
        if entry := self._store.get(key):
            return entry["tokens"]
        with self._loading:
            backbone = self._backbone = self._backbone or self._settings.load(threads=1)
        tokens = backbone(load_photo(data, self._settings.side, name=name).image)
        if self._keep:
            self._store.put(key, {"tokens": tokens})
        return tokens


class SeenCache:
    """Photos as the writer sees them: both vision encoders' tokens, 520 kB each."""

    def __init__(self, side: int, device: str = "cpu") -> None:
        self._detector = TokenCache(BackboneSettings(side, device), keep=True)
        self._writer = TokenCache(EncoderSettings(device), keep=True)

    def image_tokens(self, path: Path) -> np.ndarray:
        return self._writer.tokens(path).astype(np.float32)

    def seen(self, path: Path, writer: bool = True) -> Seen:
        """The photo's tokens, with a nominal size, as its own is not kept."""
        data, name = photo_bytes(path), str(path)
        image_tokens = self._writer.tokens_of(data, name) if writer else None
        return Seen(
            name,
            (SEEN_SIDE, SEEN_SIDE),
            self._detector.tokens_of(data, name),
            image_tokens=image_tokens,
        )


class FeatureCache:
    """Scene graphs on disk, in a folder of their own for each backbone and set of heads."""

    def __init__(self, heads: GraphHeads, device: str = "cpu", home: Path | None = None) -> None:
        """`home` stands in for this machine's cache folder."""
        settings = BackboneSettings(heads.side, device)
        self.heads = heads
        self.tokens = TokenCache(settings, keep=False)
        name = f"{settings.name}-{heads.fingerprint()}-v{_GRAPH_VERSION}"
        self.folder = (home or cache_home()) / "graphs" / name
        self._store = TensorStore(self.folder)

    def add(self, data: bytes, name: str) -> str:
        """The key of a photo file's graph, which is computed if need be.

        The key and the graph come from the same bytes, even if the file changes meanwhile.
        """
        key = photo_key(data)
        if self._store.get(key) is None:
            graph, _ = self.heads.scene_graph(self.tokens.tokens_of(data, name))
            arrays = vars(graph) | vars(graph.objects)
            del arrays["objects"]
            arrays[_PROBABILITIES] = arrays.pop("probabilities")
            self._store.put(key, arrays)
        return key

    def _ensure(self, scene: Scene) -> str | PhotoError:
        try:
            path = photo_of(scene)
            return self.add(photo_bytes(path), str(path))
        except PhotoError as error:
            return error

    def fill(self, scenes: Sequence[Scene]) -> list[tuple[Scene, str]]:
        """Compute what is missing. Returns the scenes whose photos can be read, with their keys."""
        readable = []
        for key, scene in zip(
            in_parallel(self._ensure, scenes, "Scene graphs"), scenes, strict=True
        ):
            if isinstance(key, PhotoError):
                log.warning("%s; left out", key)
            else:
                readable.append((scene, key))
        return readable

    def graph(self, key: str) -> SceneGraph:
        arrays = self._store.get(key)
        if arrays is None:
            raise DataError(f"{self.folder}: an entry is gone or damaged; run the command again")
        arrays["probabilities"] = arrays.pop(_PROBABILITIES)
        objects = Objects(**{name: arrays.pop(name) for name in Objects.__dataclass_fields__})
        return SceneGraph(objects, **arrays)
