import numpy as np
import torch

from scenecap.runtime.int8 import mixed_product
from scenecap.runtime.int8_training import Int8Linear
from scenecap.runtime.onnx_builder import Builder
from scenecap.runtime.sessions import save_graph, start_session


def test_the_int8_product_survives_outliers_whatever_is_in_the_batch(tmp_path):
    rng = np.random.default_rng(0)
    weight, x = rng.normal(size=(48, 64)).astype("f"), rng.normal(size=(1, 3, 64)).astype("f")
    x[0, 0] *= 1000
    x[0, :, 5] *= 30
    weight[:, 5] /= 30
    build = Builder({})
    graph = build.serialised({"x": None}, [mixed_product(build, "x", weight)])
    session = start_session(save_graph(graph, tmp_path), threads=1)
    (found,), wanted = session.run(None, {"x": x}), x @ weight.T
    assert (np.linalg.norm(found - wanted, axis=2) / np.linalg.norm(wanted, axis=2)).max() < 0.06
    assert np.allclose(session.run(None, {"x": x[:, 1:2]})[0], found[:, 1:2], atol=1e-5)


def test_the_training_product_and_its_gradient_are_near_the_exact_ones():
    torch.manual_seed(0)
    weight, x, pull = torch.randn(96, 64), torch.randn(20, 64).requires_grad_(), torch.randn(20, 96)
    y = Int8Linear(weight)(x)
    y.backward(pull)
    for found, wanted in ((y, x @ weight.T), (x.grad, pull @ weight)):
        assert (found - wanted).norm() / wanted.norm() < 0.03
