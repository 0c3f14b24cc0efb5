import io

import pytest
from PIL import Image

from scenecap import Caption, Edge, Graph, Grounding, Node, Result
from scenecap.outputs.streams import Stream


@pytest.fixture(scope="session")
def make_result():
    """Two dogs and a ball in a 200 × 100 photo, with a bench that no caption names."""

    def make(path, text="Dogs and a ball."):
        nodes = (
            Node(0, "dog", (10, 10, 50, 90), 0.9, ("brown",)),
            Node(5, "puppy", (60, 20, 90, 90), 0.7, ()),
            Node(2, "ball", (150, 60, 190, 80), 0.8, ()),
            Node(3, "bench", (0, 0, 200, 50), 0.1, ()),
        )
        groundings = (
            Grounding(text[:4], (0, 4), 0, (10, 10, 90, 90), 0.8, (0, 5)),
            Grounding(text[11:15], (11, 15), 2, nodes[2].box, 0.8, (2,)),
        )
        captions = Caption(text, 0.9, (0, 2, 5), groundings), Caption("A second.", 0.5, (), ())
        edges = Edge(0, "near", 2, 0.5), Edge(0, "on", 3, 0.4)
        return Result(path and str(path), 200, 100, captions, Graph(nodes, edges))

    return make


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
