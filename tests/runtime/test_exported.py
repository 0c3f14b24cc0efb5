"""If one of these fails after a network has changed, run `python -m scripts.export_graphs`."""

import numpy as np
import pytest
import torch

from scenecap.captioning.features import FEATURES, Features
from scenecap.captioning.verifier import FILE, Verifier
from scenecap.files.versioned import as_arrays, load_weights, save_weights
from scenecap.runtime.exported import GRAPHS, run_graph
from scenecap.training.writer.fit_verifier import word_probabilities
from scenecap.training.writer.verifier_network import VerifierNetwork
from scripts.export_graphs import computations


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
    ours, theirs = (word_probabilities(v, sentences) for v in (Verifier.load(tmp_path), network))
    np.testing.assert_allclose(np.concatenate(ours), np.concatenate(theirs), atol=1e-5)
