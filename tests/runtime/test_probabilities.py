import numpy as np
import pytest
from scipy import special

from scenecap.runtime import probabilities

LOGITS = np.array([[-1000, -3, 0.5], [1000, 999, 20]], np.float32)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("expit", [LOGITS]),
        ("logit", [np.array([1e-4, 0.5, 0.99], np.float32)]),
        ("softmax", [LOGITS, 1]),
        ("log_softmax", [LOGITS, 0]),
    ],
)
def test_they_agree_with_scipy(name, arguments):
    found, wanted = (getattr(module, name)(*arguments) for module in (probabilities, special))
    np.testing.assert_allclose(found, wanted, rtol=1e-6, strict=True)
