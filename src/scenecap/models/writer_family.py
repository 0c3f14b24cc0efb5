"""The default model behind the Family interface: SmolVLM in the captioning pipeline."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cachedmethod
from PIL import Image
from xxhash import xxh3_128_digest

from scenecap.captioning.description import Description, SceneCaption
from scenecap.captioning.named_graph import NamedGraph
from scenecap.captioning.pipeline import Pipeline
from scenecap.captioning.request import Request
from scenecap.captioning.trusting import CAUTION, TrustingPipeline
from scenecap.captioning.verifier import Checker, Verifier
from scenecap.errors import ModelError
from scenecap.graph.scene_graph import SceneGraph
from scenecap.models.detector import SHIPPED, Detector
from scenecap.models.family import Abilities, Family
from scenecap.models.writer_config import WriterConfig, save_writer
from scenecap.photos.previews import preview_of
from scenecap.photos.reading import Photo
from scenecap.results import Result
from scenecap.vision.seen import Seen
from scenecap.vlm.chat import PICTURE_SIDE, Ask, Chat, ChatWriter
from scenecap.vlm.smolvlm.adapter import Adapter
from scenecap.vlm.smolvlm.onnx_runtime import OnnxLanguageModel
from scenecap.vlm.smolvlm.photo import SmolVlmPhoto
from scenecap.vlm.smolvlm.runtimes import EncoderSettings, language_model
from scenecap.vlm.smolvlm.tree import LanguageModel, Tree

_TREES = 3
"""Earlier photos whose keys and values are kept, at 6 MB each."""
_GPU_PHOTOS = 8
_REPLIES = 32
"""How many chat replies are kept, so that another caution or prefix costs no further call."""


class WriterFamily:
    def __init__(
        self,
        config: WriterConfig,
        adapter: Adapter,
        detector: Detector,
        fast: Callable[[], Family],
        cpu_photos: int = 1,
        chat: Chat | None = None,
    ) -> None:
        """`fast` gives the model that describes graphs which have no photo. With a `chat`, that
        writes, and SmolVLM only checks."""
        self.config, self.adapter, self.detector, self._fast = config, adapter, detector, fast
        self.heads, self.chat = detector.heads, chat
        self._caution = CAUTION if chat else config.caution
        cpu_photos = chat.at_once if chat else cpu_photos
        gpu_photos = chat.at_once if chat else _GPU_PHOTOS
        self.abilities = Abilities(
            self.heads.side,
            self._caution,
            given_graphs=True,
            cached_graphs=False,
            detail=True,
            at_once=cpu_photos if detector.device == "cpu" else gpu_photos,
            prompt=chat is not None,
            verifies=True,
        )
        self._trees = LRUCache[bytes, Tree](_TREES + self.abilities.at_once)
        self._ask = lru_cache(_REPLIES)(chat.ask) if chat else None
        self._lock = threading.Lock()
        # A second photo in the encoders would double their buffers, which are never given back.
        self._encoding = threading.Lock() if cpu_photos > 1 else nullcontext()

    @cached_property
    def vision_encoder(self) -> Callable[[Image.Image], np.ndarray]:
        return EncoderSettings(self.detector.device).load(self.detector.threads)

    @cached_property
    def language_model(self) -> LanguageModel:
        return language_model(self.adapter, self.detector.device, self.detector.threads)

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier.load(SHIPPED)

    def start(self) -> None:
        detector = self.detector
        spare_core = detector.device == "cpu" and detector.threads != 1
        with ThreadPoolExecutor(1) as pool:
            # It takes as long to start as all the others. A conversion stays in this thread, where
            # Ctrl-C stops it and its memory is not added to another's.
            if spare_core and OnnxLanguageModel.is_converted():
                pool.submit(lambda: self.language_model)
            _ = detector.backbone, detector.text_encoder, self.verifier, self.vision_encoder
        _ = self.language_model  # If that failed, it fails again here.
        if self.chat:
            self.chat.start()

    def see(self, photo: Photo) -> Seen:
        with self._encoding:
            seen = replace(self.detector.see(photo), image_tokens=self.vision_encoder(photo.image))
        return replace(seen, picture=preview_of(photo.image, PICTURE_SIDE)) if self.chat else seen

    @cachedmethod(
        lambda self: self._trees,
        key=lambda _, tokens: xxh3_128_digest(tokens.tobytes()),
        lock=lambda self: self._lock,
    )
    def tree(self, tokens: np.ndarray) -> Tree:
        return Tree.of(self.language_model, tokens.astype(np.float32))

    def forget(self) -> None:
        """Drop what it has kept of earlier photos."""
        self._trees.clear()

    def pipeline(self, seen: Seen, labels: Sequence[str] = ()) -> Pipeline:
        if seen.image_tokens is None:
            raise ModelError("this photo was seen by another model; pass the photo itself")
        config, evidence = self.config, self.detector.evidence(seen, labels)
        model = SmolVlmPhoto(self.tree(seen.image_tokens), config)
        checker = Checker(self.verifier, model, evidence, config.own_nouns)
        return Pipeline(
            model, checker, NamedGraph(evidence.detections), not config.shipped, config.opening
        )

    def _with_chat(self, ask: Ask, seen: Seen, request: Request) -> Pipeline:
        if seen.picture is None:
            raise ModelError("this photo was seen without a writer; pass the photo itself")
        own, name = self.pipeline(seen, request.labels), seen.path or "the photo"
        asked = request.n, request.detail, request.prompt, request.sampling
        writer = ChatWriter(ask, seen.picture, name, *asked)
        return TrustingPipeline(writer, own.checker, own.graph, given=True)

    def graph(self, seen: Seen, labels: tuple[str, ...] = ()) -> Description:
        """The graph, with the first caption's names, which are better than the detector's."""
        said = self.pipeline(seen, labels).describe(Request(1, labels=labels), self.config.caution)
        return replace(said, captions=())

    def describe(self, subject: Seen | Result, request: Request) -> Description:
        if not isinstance(subject, Seen):
            return self._fast().describe(subject, request)
        caution = self._caution if request.caution is None else request.caution
        if self._ask:
            return self._with_chat(self._ask, subject, request).describe(request, caution)
        return self.pipeline(subject, request.labels).describe(request, caution)

    def describe_cached(
        self, graphs: list[SceneGraph], request: Request
    ) -> list[list[SceneCaption]]:
        raise ModelError("the writer needs the photos, not only their graphs")

    def ground(self, seen: Seen, texts: Sequence[str]) -> Description:
        return self.pipeline(seen).ground(texts)

    def save(self, folder: Path) -> None:
        self.heads.save(folder)
        save_writer(folder, self.config, self.adapter)
