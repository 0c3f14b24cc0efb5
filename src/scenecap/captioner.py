"""Photo → scene graph → sub-graphs → grounded captions."""

import logging
import os
import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from cachetools import LRUCache, cachedmethod
from PIL import Image

from scenecap.captioning.description import Description, build_result
from scenecap.captioning.editing import with_prefix
from scenecap.captioning.quotes import with_text
from scenecap.captioning.request import Request
from scenecap.captioning.review import DOUBTFUL, NO_SUBJECT, reviewed
from scenecap.captioning.safety import presumes
from scenecap.captioning.subject import with_triggers
from scenecap.errors import quoted, require
from scenecap.graph.boxes import scale_box
from scenecap.graph.records import parse_graph
from scenecap.graph.user_input import (
    check_captions,
    check_count,
    check_prefix,
    check_prompt,
    clean_labels,
    clean_nouns,
    clean_subjects,
    parse_regions,
    region_in_photo,
)
from scenecap.models.chats import find_chat
from scenecap.models.family import Family
from scenecap.models.given_graphs import with_given_ids
from scenecap.models.loading import find_model, load_family, save_family
from scenecap.photos.reading import (
    MAX_MEGAPIXELS,
    OpenPhoto,
    Photo,
    PhotoSource,
    load_photo,
    open_photo,
)
from scenecap.results import Result
from scenecap.runtime.devices import find_device
from scenecap.runtime.threads import limit_threads
from scenecap.vision import ocr
from scenecap.vision.seen import Seen

log = logging.getLogger(__name__)
_REMEMBERED = 32


def _fair_labels(labels: Iterable[str] | None) -> tuple[str, ...]:
    sought = clean_labels(labels)
    for label in filter(presumes, sought):
        log.warning("leaving out the label %s, as looks do not show that of anyone", quoted(label))
    return tuple(label for label in sought if not presumes(label))


class Captioner:
    """Describes photos. Create one with `from_pretrained`."""

    def __init__(self, family: Family, max_megapixels: float = MAX_MEGAPIXELS) -> None:
        self.family, self._max_megapixels = family, max_megapixels
        self._recent, self._lock = LRUCache[object, Seen](_REMEMBERED), threading.Lock()

    @classmethod
    def from_pretrained(
        cls,
        model: str | os.PathLike[str] = "default",
        *,
        writer: str | os.PathLike[str] | None = None,
        writer_model: str | None = None,
        device: str = "auto",
        threads: int | None = None,
        max_megapixels: float = MAX_MEGAPIXELS,
    ) -> Self:
        """Load a named model, a folder or a hub id. The first use fetches pretrained parts.

        Files of more than `max_megapixels` are refused before they are decoded. `threads` limits
        the CPU threads; for PyTorch and NumPy, that holds in the whole process.

        A `writer` writes the captions, which the model then boxes and checks. It is the hub id or
        folder of a model for transformers, or the URL of a chat server that has `writer_model`.
        """
        if not max_megapixels > 0:
            raise ValueError("max_megapixels must be above 0")
        device, threads = find_device(device), limit_threads(threads)
        chat = find_chat(writer, writer_model, device)
        family = load_family(find_model(model), device, threads, chat=chat)
        family.start()
        return cls(family, max_megapixels)

    def save_pretrained(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model to a folder. One that is there is replaced only with `overwrite`."""
        save_family(self.family, Path(folder).expanduser(), overwrite)

    def read(self, photo: PhotoSource) -> Photo:
        """Decode a photo for `see`, which another thread can do ahead."""
        return load_photo(photo, self.family.abilities.side, max_megapixels=self._max_megapixels)

    def see(self, photo: PhotoSource | Photo | Seen) -> Seen:
        """The slow half of captioning, done once. Every method takes it in place of a photo."""
        if isinstance(photo, Seen):
            return photo
        if isinstance(photo, Photo):
            return self.family.see(photo)
        with open_photo(photo, self._max_megapixels) as opened:
            return replace(self._see_opened(opened), path=opened.path)

    @cachedmethod(
        lambda self: self._recent,
        key=lambda _, opened: (opened.digest(), opened.path is None),  # One kind has a preview.
        lock=lambda self: self._lock,
    )
    def _see_opened(self, opened: OpenPhoto) -> Seen:
        return self.family.see(opened.load(self.family.abilities.side))

    def caption(
        self,
        photo: PhotoSource | Seen,
        n: int = 5,
        *,
        regions: Iterable[Iterable[float]] | None = None,
        about: Iterable[str] | None = None,
        labels: Iterable[str] | None = None,
        caution: float | None = None,
        seed: int = 0,
        top_k: int = 0,
        temperature: float = 1.0,
        detail: bool = False,
        prefix: str = "",
        prompt: str = "",
        subject: Mapping[str, str] | None = None,
        read_text: bool = False,
    ) -> Result:
        """Up to `n` different captions, best first.

        `photo` is a path, a file's bytes, a PIL image or an RGB array. `regions`, in (x1, y1, x2,
        y2) pixels of the upright photo, and the nouns in `about` are described together. `labels`
        are nouns for the detector to look for as well. `caution`, from 0 to 1, is the least score
        of a caption, or for `fast` of a thing. With `top_k` above 0, words are sampled from the K
        likeliest at `temperature` instead of found by beam search. `detail` gives one caption of
        several sentences. `prefix` is put before each caption exactly as it is.

        `prompt` is an instruction for a `writer`.
        `subject` maps a noun to the trigger word that takes the place of that thing and its looks.
        `read_text` reads the writing in the photo, with which quoted words then have to agree.
        """
        check_count(n)
        check_prefix(prefix)
        check_prompt(prompt)
        subjects = clean_subjects(subject)
        if read_text:
            require("ocr", "read_text", "rapidocr")
        asked, sought, boxes = clean_nouns(about), _fair_labels(labels), parse_regions(regions)
        request = Request(n, (), asked, sought, caution, seed, top_k, temperature, detail, prompt)
        self.family.abilities.check(request)
        seen = self.see(photo)
        shares = tuple(region_in_photo(box, *seen.size, seen.path or "the photo") for box in boxes)
        result = self._with_subjects(seen, replace(request, regions=shares), subjects)
        if read_text:
            result = with_text(result, ocr.read_lines(self._sharper(photo), seen.size))
        return self._reviewed(with_prefix(result, prefix))

    def _reviewed(self, result: Result) -> Result:
        return reviewed(result, DOUBTFUL) if self.family.abilities.verifies else reviewed(result)

    def _sharper(self, photo: PhotoSource | Photo | Seen) -> Image.Image:
        """Small writing needs more pixels than the models read, so the photo is decoded again."""
        if isinstance(photo, Seen):
            photo = photo.path or photo.preview or b""
        elif isinstance(photo, Photo):
            photo = photo.path or photo.image
        return load_photo(photo, ocr.SIDE, max_megapixels=self._max_megapixels).image

    def _with_subjects(self, seen: Seen, request: Request, subjects: Mapping[str, str]) -> Result:
        """A subject that no caption names may still be there, so the model is asked about it."""

        def answer(request: Request) -> tuple[Result, list[str]]:
            said = self._describe(seen, request)
            return with_triggers(build_result(said, seen.path, seen.size, seen.preview), subjects)

        result, missing = answer(request)
        if missing and not request.about and not request.regions:
            again = answer(replace(request, about={noun: noun for noun in subjects}))
            result, missing = min((result, missing), again, key=lambda own: len(own[1]))
        if not missing:
            return result
        not_found = tuple(dict.fromkeys([*result.not_found, *missing]))
        return reviewed(replace(result, not_found=not_found), NO_SUBJECT)

    def _describe(self, seen: Seen, request: Request) -> Description:
        """No model is asked for a word that accuses or demeans: it is never found."""
        fair = {given: noun for given, noun in request.about.items() if not presumes(noun)}
        if request.about and not fair and not request.regions:
            said = self.family.graph(seen, request.labels)
        else:
            said = self.family.describe(seen, replace(request, about=fair))
        missing = [noun for noun in request.about if noun not in fair or noun in said.not_found]
        return replace(said, not_found=missing)

    def ground(self, photo: PhotoSource | Seen, text: str | Iterable[str]) -> Result:
        """Box the nouns of one or more given captions; those without evidence are `unsupported`."""
        texts, seen = check_captions(text), self.see(photo)
        said = self.family.ground(seen, texts)
        return self._reviewed(build_result(said, seen.path, seen.size, seen.preview))

    def graph(self, photo: PhotoSource | Seen, *, labels: Iterable[str] | None = None) -> Result:
        """The photo's scene graph, in a result without captions."""
        sought, seen = _fair_labels(labels), self.see(photo)
        return build_result(self.family.graph(seen, sought), seen.path, seen.size, seen.preview)

    def caption_graph(
        self,
        record: Result | Mapping[str, Any],
        n: int = 5,
        *,
        regions: Iterable[Iterable[float]] | None = None,
        about: Iterable[str] | None = None,
        caution: float | None = None,
        seed: int = 0,
        top_k: int = 0,
        temperature: float = 1.0,
    ) -> Result:
        """As `caption`, but from the graph of a result or of its `to_dict()`, without the photo.

        Raises DataError for a malformed graph.
        """
        check_count(n)
        request = Request(n, (), clean_nouns(about), (), caution, seed, top_k, temperature)
        self.family.abilities.check(request)
        given = parse_graph(record.to_dict() if isinstance(record, Result) else record)
        shares = tuple(
            scale_box(box, 1 / given.width, 1 / given.height) for box in parse_regions(regions)
        )
        said = self.family.describe(given, replace(request, regions=shares))
        result = build_result(said, given.path, (given.width, given.height))
        return reviewed(with_given_ids(result, given))
