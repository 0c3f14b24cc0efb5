import pytest
import torch

from scenecap.models.config import ModelConfig
from scenecap.models.papers.network import CaptionNetwork
from scenecap.vision.heads import GraphInputs


@pytest.fixture
def make_network():
    def make(words=6, **switches):
        torch.manual_seed(0)
        config = ModelConfig(16, 8, 12, 8, dropout=0.0, **switches)
        return CaptionNetwork(config, range(words), GraphInputs(*torch.randn(3, 5, 7))).eval()

    return make
