import io

import pytest
from PIL import Image

from scenecap import Result
from scenecap.outputs.streams import Stream


@pytest.fixture(scope="session")
def written():
    """The text of a layout for some results, and for (path, message) failures."""

    def write(layout, *entries):
        file = io.StringIO()
        with Stream(file, layout) as stream:
            for entry in entries:
                if isinstance(entry, Result):
                    stream.add(entry, Image.new("RGB", (200, 100)))
                else:
                    stream.add_failure(*entry)
        return file.getvalue()

    return write
