import pytest
from PIL import Image

from scenecap.photos.previews import preview_of
from tests.vlm.serving import chat_server


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("SCENECAP_API_KEY", raising=False)
    with chat_server() as server:
        yield server


@pytest.fixture(scope="session")
def picture():
    """Blue on the left and green on the right."""
    image = Image.new("RGB", (400, 200), "blue")
    image.paste("lime", (200, 0, 400, 200))
    return preview_of(image)
