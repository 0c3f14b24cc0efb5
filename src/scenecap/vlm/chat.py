"""A chat model as a `Writer`: one question for each photo, and its reply divided among parts."""

import io
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from PIL import Image, ImageDraw

from scenecap.errors import PhotoError
from scenecap.graph.boxes import Box, enclosing_box, scale_box
from scenecap.language.things import find_things
from scenecap.photos.previews import preview_of
from scenecap.vlm.protocol import WHOLE, Hypothesis, NoAnswerError, Part, Sampling
from scenecap.vlm.replies import Line, read_reply, sentences

log = logging.getLogger(__name__)

Ask: TypeAlias = Callable[[bytes, str, Sampling | None], str]

PICTURE_SIDE = 1024
"""The longer side of the picture that a chat model is shown, at most."""
_DETAILED, _MOST_SENTENCES = 6, 20
"""A detailed description's sentences: those asked for, and the most that a prompt can bring."""
_SPARE = 2
"""Captions beyond those asked for that are checked, to stand in for any that are dropped."""
_LEAST_CROP = 224
_RULES = (
    "Say only what is plainly visible. Do not name people, or guess their origin, faith or health. "
    "Use plain English, with no headings and no introduction."
)


class Chat(Protocol):
    """A model that answers a question about a picture. Threads may share one."""

    @property
    def settings(self) -> dict[str, str]:
        """The `writer`, and any `writer_model`, that open the same model again."""

    @property
    def at_once(self) -> int:
        """How many questions it should be asked at a time."""

    @property
    def memory(self) -> int:
        """The bytes that it takes in this process, once it has started."""

    def start(self) -> None:
        """Load it now, which the first question would otherwise do."""

    def ask(self, picture: bytes, question: str, sampling: Sampling | None) -> str:
        """Its reply about a JPEG. Raises NoAnswerError if it refuses, or is cut off."""

    def close(self) -> None:
        """Give up the questions that other threads are waiting on."""


def _cropped(image: Image.Image, box: Box) -> Image.Image:
    """Crop to a box with a margin, so that the model sees what the thing is on or in."""
    x1, y1, x2, y2 = box
    x, y = (max(side / 4, 0.05) for side in (x2 - x1, y2 - y1))
    wider = max(x1 - x, 0), max(y1 - y, 0), min(x2 + x, 1), min(y2 + y, 1)
    x1, y1, x2, y2 = wider = scale_box(wider, *image.size)
    zoom = max(_LEAST_CROP / min(x2 - x1, y2 - y1), 1)
    return image.resize((round((x2 - x1) * zoom), round((y2 - y1) * zoom)), box=wider)


def _marked(image: Image.Image, boxes: Sequence[Box]) -> Image.Image:
    draw, width = ImageDraw.Draw(image), max(max(image.size) // 300, 2)
    for number, box in enumerate(boxes, 1):
        x1, y1, x2, y2 = scale_box(box, *image.size)
        draw.rectangle((x1, y1, x2, y2), outline="red", width=width)
        label = {"font_size": 8 * width, "stroke_width": width, "stroke_fill": "red"}
        draw.text((x1 + 2 * width, y1 + width), str(number), "white", **label)  # type: ignore[arg-type]
    return image


def _named(part: Part) -> str:
    return " and ".join(f"the {noun}" for noun in part.nouns)


@dataclass
class ChatWriter:
    """Writes the captions of one photo for one request."""

    ask: Ask
    picture: bytes
    name: str
    """The photo's name, for messages. The model is not told it."""
    n: int
    detail: bool = False
    prompt: str = ""
    sampling: Sampling | None = None
    failure: str | None = field(default=None, init=False)
    """Why the model gave no answer, if it was asked and gave none."""
    # No cached_property: in Python 3.11 its lock would make all photos wait for each other.
    _said: dict[Part, list[str]] | None = field(default=None, init=False)

    @property
    def _count(self) -> int:
        """How many sentences to ask for."""
        return _DETAILED if self.detail else self.n

    def _ask(self, picture: bytes, task: str) -> list[Line]:
        own = f"\nThis instruction comes before those above: {self.prompt}" if self.prompt else ""
        try:
            return read_reply(self.ask(picture, f"{task} {_RULES}{own}", self.sampling))
        except NoAnswerError as error:
            log.warning("%s: %s", self.name, error)
            self.failure = error.reason
            return []
        except PhotoError as error:
            raise PhotoError(f"{self.name}: {error}") from error

    def _captions(self, lines: Sequence[Line]) -> list[str]:
        """A user's prompt may ask for longer captions, so with one a line is kept whole."""
        whole = self.prompt and not self.detail and (self.n == 1 or len(lines) > 1)
        texts = (text for line in lines for text in ([line.text] if whole else sentences(line)))
        return [*dict.fromkeys(texts)][: _MOST_SENTENCES if self.detail else self.n + _SPARE]

    def _of_photo(self) -> dict[Part, list[str]]:
        """The first caption is of the whole. Each later one is of the first thing that it names."""
        if self._said is not None:
            return self._said
        task = "Describe this photo in one sentence."
        if self._count > 1:
            task = (
                f"Describe this photo in up to {self._count} sentences, one on each line. The "
                "first sums up the whole photo. Each of the others is about a different thing in "
                "it, or its setting, and makes sense alone."
            )
        said: dict[Part, list[str]] = {}
        for text in self._captions(self._ask(self.picture, task)):
            noun = next((thing.name for thing in find_things(text)), "setting")
            said.setdefault(Part((noun,)) if said else WHOLE, []).append(text)
        self._said = said
        return said

    def _of_one(self, image: Image.Image, part: Part) -> list[str]:
        many = f"up to {self._count} sentences, one on each line" * (self._count > 1)
        task = (
            f"Describe {_named(part)} in this photo in {many or 'one sentence'}. "
            f'Use the words "{part.nouns[0]}" in every sentence.'
        )
        crop = _cropped(image, enclosing_box(part.boxes))
        return self._captions(self._ask(preview_of(crop, PICTURE_SIDE), task))

    def _of_several(self, image: Image.Image, parts: Sequence[Part]) -> dict[Part, list[str]]:
        boxes = list(dict.fromkeys(box for part in parts for box in part.boxes))
        task = "Write one sentence about each of these, numbered in the same way:\n"
        for number, part in enumerate(parts, 1):
            marks = ", ".join(str(boxes.index(box) + 1) for box in part.boxes)
            task += f"{number}. {_named(part)} (marked {marks})\n"
        task += "Call each thing by those words. Do not mention the red marks, which were added."
        lines = self._ask(preview_of(_marked(image, boxes), PICTURE_SIDE), task)
        if not any(line.number for line in lines):
            # Only its nouns then tell what a sentence is about, which will not do for two men.
            nouns = [part.nouns for part in parts]
            return {p: self._captions(lines) for p in parts if nouns.count(p.nouns) == 1}
        return {
            part: self._captions([line for line in lines if line.number == number])
            for number, part in enumerate(parts, 1)
        }

    def parts(self) -> dict[str, float]:
        nouns = (noun for part in self._of_photo() for noun in part.nouns)
        return {noun: 1 / rank for rank, noun in enumerate(nouns, 1)}

    def write(
        self, parts: Sequence[Part], sampling: Sampling | None = None
    ) -> list[list[Hypothesis]]:
        """It samples as it was told when it was made, since `parts` may have asked already."""
        if chosen := [part for part in parts if part.boxes]:
            image = Image.open(io.BytesIO(self.picture))
            if len(chosen) > 1:
                said = self._of_several(image, chosen)
            else:
                said = {chosen[0]: self._of_one(image, chosen[0])}
        else:
            said = self._of_photo()
        return [[*map(Hypothesis, said.get(part, ()))] for part in parts]
