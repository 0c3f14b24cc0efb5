"""Training curves for TensorBoard, where it is installed."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path


class Board:
    def __init__(self, folder: Path | None, step: int) -> None:
        """What an interrupted run logged after `step` is dropped from the curves."""
        self._writer = None
        if folder and find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            self._writer = SummaryWriter(str(folder), purge_step=step + 1, flush_secs=30)

    def note(self, group: str, figures: Mapping[str, float], step: int) -> None:
        if self._writer:
            for name, value in figures.items():
                self._writer.add_scalar(f"{group}/{name}", value, step)

    def close(self) -> None:
        if self._writer:
            self._writer.close()
