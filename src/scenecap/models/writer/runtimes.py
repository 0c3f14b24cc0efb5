"""Choose how the writer runs on a device."""

from dataclasses import dataclass

from scenecap.models.writer.adapter import Adapter
from scenecap.models.writer.onnx_runtime import NAME, OnnxLanguageModel, OnnxTower
from scenecap.models.writer.shape import SIDE
from scenecap.models.writer.torch_runtime import TorchWriter
from scenecap.models.writer.tree import LanguageModel
from scenecap.vision.backbone import Backbone


@dataclass(frozen=True)
class TowerSettings:
    """Everything that the writer's tokens of a photo depend on."""

    device: str = "cpu"
    side = SIDE

    @property
    def name(self) -> str:
        return NAME if self.device == "cpu" else NAME.replace("int8", "bf16")

    def load(self, threads: int = 0) -> Backbone:
        return OnnxTower(threads) if self.device == "cpu" else TorchWriter(Adapter(1), self.device)


def start_writer(adapter: Adapter, device: str, threads: int) -> tuple[Backbone, LanguageModel]:
    """The image tower and the language model. `threads=0` uses every core."""
    if device == "cpu":
        return OnnxTower(threads), OnnxLanguageModel(adapter, threads)
    both = TorchWriter(adapter, device)
    return both, both
