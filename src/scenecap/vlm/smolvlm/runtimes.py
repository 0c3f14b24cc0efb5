"""Choose how SmolVLM runs on a device. `threads=0` uses every core."""

from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image
from torch import Tensor

from scenecap.vlm.smolvlm.adapter import Adapter
from scenecap.vlm.smolvlm.onnx_runtime import NAME, OnnxLanguageModel, OnnxVisionEncoder
from scenecap.vlm.smolvlm.pretrained import sizes
from scenecap.vlm.smolvlm.torch_runtime import TorchLanguageModel, TorchVisionEncoder
from scenecap.vlm.smolvlm.tree import LanguageModel


@dataclass(frozen=True)
class EncoderSettings:
    """Everything that SmolVLM's tokens of a photo depend on."""

    device: str = "cpu"

    @property
    def side(self) -> int:
        return sizes().side

    @property
    def name(self) -> str:
        return NAME if self.device == "cpu" else NAME.replace("int8", "bf16")

    def load(self, threads: int = 0) -> Callable[[Image.Image], Tensor]:
        if self.device == "cpu":
            return OnnxVisionEncoder(threads)
        return TorchVisionEncoder(self.device)


def language_model(adapter: Adapter, device: str, threads: int = 0) -> LanguageModel:
    if device == "cpu":
        return OnnxLanguageModel(adapter, threads)
    return TorchLanguageModel(adapter, device)
