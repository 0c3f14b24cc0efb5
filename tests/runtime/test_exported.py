"""If one of these fails after a network has changed, run `python -m scripts.export_graphs`."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from scenecap.captioning.features import FEATURES, Features
from scenecap.captioning.verifier import FILE, Verifier
from scenecap.errors import ModelError
from scenecap.files.versioned import (
    as_arrays,
    load_weights,
    read_tensors,
    save_weights,
    write_tensors,
)
from scenecap.graph.scene_graph import GraphNames
from scenecap.models.detector import SHIPPED
from scenecap.runtime.exported import GRAPHS, run_graph
from scenecap.vision import localiser
from scenecap.vision.heads import GraphHeads
from scenecap.vision.relations import relation_inputs
from scripts.export_graphs import computations
from scripts.heads.networks import HeadsNetwork, RelationNetwork
from scripts.writer.fit_verifier import word_probabilities
from scripts.writer.verifier_network import VerifierNetwork


@pytest.mark.parametrize("size", [1, 2, 23])
@torch.no_grad()
def test_each_graph_agrees_with_its_pytorch_module(size):
    torch.manual_seed(size)
    found = computations(size)
    assert set(found) == {path.stem for path in GRAPHS.glob("*.onnx")}
    for name, own in found.items():
        for buffer in own.network.buffers():  # At 0 or 1, a wrong use of one might not show.
            if buffer.is_floating_point():
                buffer.uniform_(0.5, 1.5)
            elif buffer.dtype == torch.bool:
                buffer.bernoulli_()
        expected = own.function(*own.inputs.values())
        outputs = run_graph(name, as_arrays(own.network.state_dict()), **as_arrays(own.inputs))
        expected = expected if isinstance(expected, tuple) else (expected,)
        for ours, theirs in zip(outputs, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, 1e-4, 1e-4, err_msg=name, strict=True)


def test_a_stored_verifier_judges_as_the_network_that_was_fitted(tmp_path):
    rng, network = np.random.default_rng(0), VerifierNetwork(12).eval()
    save_weights(network, tmp_path / FILE)
    load_weights(network, tmp_path / FILE)  # Rounded to fp16.
    sentences = [
        Features(rng.normal(size=(n + 1, 12)).astype(np.float16), rng.normal(0, 9, (n, FEATURES)))
        for n in (1, 7)
    ]
    stored = Verifier.load(tmp_path)
    ours, theirs = [stored(own)[0] for own in sentences], word_probabilities(network, sentences)
    np.testing.assert_allclose(np.concatenate(ours), np.concatenate(theirs), atol=1e-5)


def test_a_localiser_of_a_newer_format_is_refused(tmp_path):
    weights, notes = read_tensors(SHIPPED / localiser.FILE)
    assert notes["format_version"] == str(localiser.FORMAT_VERSION)
    write_tensors(tmp_path / localiser.FILE, weights, format_version="99")
    with pytest.raises(ModelError, match="newer scenecap"):
        localiser.Localiser.load(tmp_path)


def test_stored_heads_keep_the_order_on_which_caches_keys_depend(tmp_path):
    network = HeadsNetwork(GraphNames(("cat", "dog"), ("red",), ("on", "in", "by")), 512)
    network.half().float().heads().save(tmp_path)
    assert GraphHeads.load(tmp_path).fingerprint() == network.heads().fingerprint()
    assert GraphHeads.load(SHIPPED).fingerprint() == "4561cfc15873f9c3"  # As in the last release.


def test_heads_that_do_not_fit_their_names_are_refused(tmp_path):
    heads = GraphHeads.load(SHIPPED)
    heads.names = replace(heads.names, predicates=("on",))
    heads.save(tmp_path)
    with pytest.raises(ModelError, match=r"heads\.safetensors: does not fit"):
        GraphHeads.load(tmp_path)


@torch.no_grad()
def test_relations_are_learnt_in_batches_as_they_are_found_one_by_one(make_graph):
    network, vectors = RelationNetwork(3).eval(), torch.randn(5, 512).numpy()
    scenes, pairs = [make_graph(n, seed=n).objects for n in (3, 6)], np.array([[0, 1], [2, 0]])
    weights = as_arrays(network.state_dict(prefix="relations."))
    each = [run_graph("relations", weights, **relation_inputs(s, pairs, vectors)) for s in scenes]
    np.testing.assert_allclose(np.hstack(each)[0], network(scenes, [pairs] * 2, vectors), atol=1e-5)
