import pytest

from scenecap import Captioner


@pytest.fixture(scope="session")
def writer():
    return Captioner.from_pretrained(device="cpu")
