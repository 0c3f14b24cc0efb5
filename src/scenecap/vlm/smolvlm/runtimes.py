"""Choose how SmolVLM runs on a device. `threads=0` is the default count."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from scenecap.vlm.smolvlm.adapter import Adapter
from scenecap.vlm.smolvlm.onnx_runtime import NAME, OnnxLanguageModel, OnnxVisionEncoder
from scenecap.vlm.smolvlm.pretrained import sizes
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

    def load(self, threads: int = 0) -> Callable[[Image.Image], np.ndarray]:
        if self.device == "cpu":
            return OnnxVisionEncoder(threads)
        from scenecap.vlm.smolvlm.torch_runtime import TorchVisionEncoder

        return TorchVisionEncoder(self.device)


def language_model(adapter: Adapter, device: str, threads: int = 0) -> LanguageModel:
    if device == "cpu":
        return OnnxLanguageModel(adapter, threads)
    from scenecap.vlm.smolvlm.torch_runtime import TorchLanguageModel

    return TorchLanguageModel(adapter, device)
