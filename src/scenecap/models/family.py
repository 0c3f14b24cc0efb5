"""The one interface of a model family: a photo or a graph and a request in, a description out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from scenecap.captioning.description import Description, SceneCaption
from scenecap.captioning.request import Request
from scenecap.errors import ModelError
from scenecap.graph.scene_graph import SceneGraph
from scenecap.photos.reading import Photo
from scenecap.results import Result
from scenecap.vision.heads import GraphHeads
from scenecap.vision.seen import Seen


@dataclass(frozen=True)
class Abilities:
    """What a model can do, and what it needs."""

    side: int
    """The side of the square to which its vision encoders reduce a photo."""
    caution: float | None
    """Its usual caution; None if it has no filter to set."""
    given_graphs: bool
    """Whether it describes a user's graph, without a photo."""
    cached_graphs: bool
    """Whether the detector's graph is all that it reads of a photo."""
    detail: bool = False
    """Whether it writes detailed descriptions."""
    at_once: int = 1
    """How many photos should be given to it at a time, each by its own thread."""
    prompt: bool = False
    """Whether it follows a user's instruction."""
    verifies: bool = False
    """Whether it checks every word, not only things, and scores a caption by its truth."""

    def check(self, request: Request) -> None:
        """Refuse what it cannot do, before any photo is read."""
        if request.caution is not None and self.caution is None:
            raise ModelError(
                "caution needs a model that filters its captions, such as default or fast"
            )
        if request.detail and not self.detail:
            raise ModelError("detail needs the default model, or one fine-tuned from it")
        if request.prompt and not self.prompt:
            raise ModelError("this model cannot follow a prompt; add a chat model with --writer")


class Family(Protocol):
    """A loaded model folder. Threads may share one."""

    @property
    def heads(self) -> GraphHeads: ...

    @property
    def abilities(self) -> Abilities: ...

    def start(self) -> None:
        """Fetch and start its pretrained parts now, which the first photo would otherwise do."""

    def see(self, photo: Photo) -> Seen:
        """Run its vision encoders."""

    def graph(self, seen: Seen, labels: tuple[str, ...] = ()) -> Description:
        """The scene graph, without captions."""

    def describe(self, subject: Seen | Result, request: Request) -> Description:
        """A Result stands for a user's graph, whose nodes are numbered by their place in it."""

    def describe_cached(
        self, graphs: list[SceneGraph], request: Request
    ) -> list[list[SceneCaption]]:
        """The captions of whole photos from the feature cache. Only with `cached_graphs`."""

    def ground(self, seen: Seen, texts: Sequence[str]) -> Description:
        """Box the nouns of given captions, and list those without evidence."""

    def save(self, folder: Path) -> None:
        """Write its files, heads included, into an empty folder."""
