import os

import torch

from scenecap.photos.reading import read_photo
from scenecap.vision.backbone import BackboneSettings, TorchBackbone


def test_the_int8_graph_agrees_with_transformers(astronaut):
    settings, photo = BackboneSettings(), read_photo(astronaut)
    ours, theirs = (
        torch.tensor(own(photo)).float() for own in (settings.load(), TorchBackbone(settings))
    )
    assert ours.shape == (257, 768)
    assert torch.cosine_similarity(ours, theirs).mean() > 0.99


def test_offline_without_the_detector_says_what_to_download(scenecap, astronaut, tmp_path):
    empty = dict.fromkeys(("SCENECAP_CACHE", "HF_HOME", "HF_HUB_CACHE"), str(tmp_path))
    done = scenecap("caption", astronaut, env=os.environ | empty | {"HF_HUB_OFFLINE": "1"})
    assert done.returncode == 1
    assert "hf download google/owlvit-base-patch32" in done.stderr
