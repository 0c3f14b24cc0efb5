"""The model that a command runs."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from scenecap.files.guard import Guard
from scenecap.outputs.resuming import noted_model

if TYPE_CHECKING:
    from scenecap.captioner import Captioner

log = logging.getLogger(__name__)
_AT_ONCE, _MANY = 2, 4
"""The writer's steps are too small to keep the cores busy, so of many photos it takes two at once.
Each further one would cost more memory."""


def model_to_resume(model: str, notes: Path) -> str:
    """`default` may name another model than it did when the run with these notes began."""
    from scenecap.models.loading import NAMED_MODELS, model_digest

    if model != "default" or (digest := noted_model(notes)) is None:
        return model
    names = (name for name in (model, *NAMED_MODELS) if model_digest(NAMED_MODELS[name]) == digest)
    if (name := next(names, model)) != model:
        log.info("Going on with the model that began this run, which is now called %s", name)
    return name


def guarded_model(model: str, guard: Guard) -> Path:
    """A model's folder, if no output is one of its files."""
    from scenecap.models.loading import find_model, heads_folder

    folder = find_model(model)
    for place in {folder, heads_folder(folder)}:
        weights = list(place.glob("*.safetensors"))
        guard.check([place / "config.json", *weights, *(w.with_suffix(".json") for w in weights)])
    return folder


def load_captioner(
    folder: Path, device: str, max_megapixels: float, photos: int = 1
) -> "Captioner":
    """For a command that has so many photos, and follows the model's `at_once`."""
    import torch

    from scenecap.captioner import Captioner
    from scenecap.models.loading import is_writer, load_family
    from scenecap.runtime.devices import find_device

    cores = torch.get_num_threads()
    if photos < _MANY or cores < _AT_ONCE or find_device(device) != "cpu" or not is_writer(folder):
        return Captioner.from_pretrained(folder, device=device, max_megapixels=max_megapixels)
    # Each photo's own thread computes too, so the pool that they share needs one less.
    torch.set_num_threads(1)
    family = load_family(folder, "cpu", cores - _AT_ONCE + 1, _AT_ONCE)
    family.start()
    return Captioner(family, max_megapixels)
