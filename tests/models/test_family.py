"""What callers do with a family's abilities."""

from dataclasses import replace

import pytest

from scenecap import Captioner, ModelError
from scenecap.datasets.load import read_dataset
from scenecap.evaluation import generation
from scenecap.models.graph_family import GraphFamily


def family_like(captioner, **abilities):
    family = GraphFamily(captioner.family.describer)
    family.detector = captioner.family.detector
    family.abilities = replace(family.abilities, **abilities)
    return family


def test_a_family_that_needs_the_photo_is_evaluated_on_it(captioner, tiny_data, monkeypatch):
    scenes = read_dataset(tiny_data, ("val",))["val"]
    cached = generation.ModelRun("fast", "cpu", tiny_data, scenes, None).captions(2, 0)
    family = family_like(captioner, cached_graphs=False)
    family.describe_cached = None
    monkeypatch.setattr(generation, "load_family", lambda *_: family)
    seen = generation.ModelRun("fast", "cpu", tiny_data, scenes, None).captions(2, 0)
    assert len(seen) == 2
    assert seen == cached


def test_what_a_family_cannot_do_is_refused(captioner, coffee):
    limited = Captioner(family_like(captioner, caution=None, given_graphs=False))
    with pytest.raises(ModelError, match="caution needs"):
        limited.caption("not even read.jpg", caution=0.5)
    with pytest.raises(ModelError, match="captioning a graph needs"):
        limited.caption_graph(captioner.graph(coffee))
