"""The model that a command runs."""

from pathlib import Path
from typing import TYPE_CHECKING

from scenecap.errors import DataError
from scenecap.files.guard import Guard
from scenecap.outputs.resuming import noted_model

if TYPE_CHECKING:
    from scenecap.captioner import Captioner
    from scenecap.vlm.chat import Chat

_AT_ONCE, _MANY = 2, 4
"""The writer's steps are too small to keep the cores busy, so of many photos it takes two at once.
Each further one would cost more memory."""


def check_resumed_model(model: str, notes: Path) -> None:
    """If another named model began the run that has these notes, say which."""
    from scenecap.models.loading import NAMED_MODELS, find_model, model_digest

    if (digest := noted_model(notes)) is None or digest == model_digest(find_model(model)):
        return
    for name, folder in NAMED_MODELS.items():
        if model_digest(folder) == digest:
            raise DataError(f"{notes}: this run was begun with another model; pass --model {name}")


def guarded_model(model: str, guard: Guard) -> Path:
    """A model's folder, if no output is one of its files."""
    from scenecap.models.loading import find_model, heads_folder

    folder = find_model(model)
    for place in {folder, heads_folder(folder)}:
        weights = list(place.glob("*.safetensors"))
        guard.check([place / "config.json", *weights, *(w.with_suffix(".json") for w in weights)])
    return folder


def writer_files(chat: "Chat") -> list[Path]:
    """The writer's files, which no output may replace; none unless it is a folder."""
    folder = Path(chat.settings["writer"])
    return [file for kind in ("json", "safetensors") for file in folder.glob(f"*.{kind}")]


def load_captioner(
    folder: Path,
    device: str,
    max_megapixels: float,
    photos: int = 1,
    threads: int | None = None,
    chat: "Chat | None" = None,
) -> "Captioner":
    """Load it for a command with this many photos. The caller follows the model's `at_once`."""
    from scenecap.captioner import Captioner
    from scenecap.models.loading import is_writer, load_family
    from scenecap.runtime.devices import find_device
    from scenecap.runtime.threads import limit_threads

    device, cores = find_device(device), limit_threads(threads)
    if chat:
        family = load_family(folder, device, cores, chat=chat)
    elif photos < _MANY or cores < _AT_ONCE or device != "cpu" or not is_writer(folder):
        return Captioner.from_pretrained(
            folder, device=device, threads=threads, max_megapixels=max_megapixels
        )
    else:
        # Each photo's own thread computes too, so the pool that they share needs one less.
        limit_threads(1)
        family = load_family(folder, "cpu", cores - _AT_ONCE + 1, _AT_ONCE)
    family.start()
    return Captioner(family, max_megapixels)
