import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings
from PIL import Image, ImageOps
from typer.testing import CliRunner

from scenecap import Caption, Edge, Graph, Grounding, Node, Result
from scenecap.graph.scene_graph import Objects, SceneGraph, without_doubt
from tests.shared_sessions import start_shared

EXAMPLES = Path(__file__).parent.parent / "examples"
CAPTIONS = {
    "astronaut": [
        "[/EN#1/people A woman] in [/EN#2/clothing an orange suit] smiles .",
        "[/EN#1/people A woman] sits next to [/EN#3/other a flag] .",
    ],
    "coffee": [
        "[/EN#1/other A cup] sits on [/EN#2/other a table] .",
        "[/EN#3/other A spoon] lies next to [/EN#1/other a red cup] .",
    ],
}
BOXES = {
    "astronaut": [(20, 15, 365, 512), (20, 150, 365, 512), (1, 1, 100, 400)],
    "coffee": [(170, 18, 412, 305), (1, 1, 600, 400), (322, 65, 425, 325)],
}

# Two workers with two spinning threads each would be slower than one. They inherit this.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The folder of the converted models, which take long to make, and so serve all workers."""
    run = tmp_path_factory.getbasetemp()
    run = run.parent if "PYTEST_XDIST_WORKER" in os.environ else run
    return Path(os.environ.get("SCENECAP_TEST_MODELS") or run / "converted")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory, models):
    """Each worker has its own cache, which links to the converted models."""
    cache = tmp_path_factory.mktemp("cache")
    for kind in ("detectors", "writers"):
        (models / kind).mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # Windows may allow no links, and then each worker converts.
            (cache / kind).symlink_to(models / kind, target_is_directory=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCENECAP_CACHE", str(cache))
        patch.setattr("scenecap.runtime.sessions.start_session", partial(start_shared, models))
        yield


@pytest.fixture(scope="session")
def astronaut():
    return EXAMPLES / "astronaut.jpg"


@pytest.fixture(scope="session")
def coffee():
    return EXAMPLES / "coffee.jpg"


@pytest.fixture(scope="session")
def two_people(astronaut):
    """The photographer in his black coat on the left, and the astronaut in orange on the right."""
    photos = (Image.open(path) for path in (EXAMPLES / "photographer.jpg", astronaut))
    return np.hstack([photo.convert("RGB").resize((512, 512)) for photo in photos])


@pytest.fixture(scope="session")
def captioner():
    from scenecap import Captioner

    return Captioner.from_pretrained("fast", device="cpu")


@pytest.fixture(scope="session")
def writer(models):
    """The default model. One worker converts it, while any other waits."""
    from scenecap import Captioner

    with FileLock(models / "writers.lock"):
        return Captioner.from_pretrained(device="cpu")


@pytest.fixture(scope="session")
def evidence_of(captioner):
    """What the detector alone says about a photo."""
    family = captioner.family
    return lambda path: family.detector.evidence(captioner.see(path))


@pytest.fixture(scope="session")
def scenecap():
    """Run the real program."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "scenecap", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def invoke():
    """Run a command in this process, which saves its imports. Its notices go to `caplog`."""
    from scenecap.cli.app import app

    return lambda *words: CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)


@pytest.fixture(scope="session")
def make_graph():
    """A graph of random nodes with the given (subject, predicate, object) rows."""

    def make(nodes, triples=(), seed=0, attributes=()):
        rng = np.random.default_rng(seed)
        corners = rng.random((nodes, 2)) / 2
        alternatives, probabilities = without_doubt(np.arange(nodes) % 5)
        objects = Objects(
            boxes=np.hstack([corners, corners + 0.1 + rng.random((nodes, 2)) * 0.4]),
            features=rng.normal(size=(nodes, 768)).astype(np.float16),
            labels=np.arange(nodes) % 5,
            scores=np.full(nodes, 0.5),
            salience=np.linspace(0.9, 0.1, nodes),
            alternatives=alternatives,
            probabilities=probabilities,
        )
        rows = np.array(triples, int).reshape(-1, 3)
        described = np.array(attributes, int).reshape(-1, 2)
        return SceneGraph(objects, described, rows, np.ones(len(rows)), np.zeros(768))

    return make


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
def tiny_data(tmp_path_factory):
    """Eight tinted copies of the example photos, as Entities and as coco/captions.json."""
    root = tmp_path_factory.mktemp("data")
    for folder in ("images", "Sentences", "Annotations", "coco"):
        (root / folder).mkdir()
    images, annotations = [], []
    for number in range(8):
        name = sorted(CAPTIONS)[number % 2]
        photo = Image.open(EXAMPLES / f"{name}.jpg")
        ImageOps.autocontrast(photo, cutoff=number).save(root / "images" / f"{number}.jpg")
        (root / "Sentences" / f"{number}.txt").write_text("\n".join(CAPTIONS[name]))
        objects = "".join(
            f"<object><name>{entity}</name><bndbox><xmin>{a}</xmin><ymin>{b}</ymin>"
            f"<xmax>{c}</xmax><ymax>{d}</ymax></bndbox></object>"
            for entity, (a, b, c, d) in enumerate(BOXES[name], 1)
        )
        size = f"<size><width>{photo.width}</width><height>{photo.height}</height></size>"
        xml = f"<annotation>{size}{objects}</annotation>"
        (root / "Annotations" / f"{number}.xml").write_text(xml)
        images.append({"id": number, "file_name": f"{number}.jpg"})
        for line in CAPTIONS[name]:
            words = [word.rstrip("]") for word in line.split() if not word.startswith("[")]
            annotations.append({"image_id": number, "caption": " ".join(words)})
    (root / "train.txt").write_text("0\n1\n2\n3\n4\n5\n")
    (root / "val.txt").write_text("6\n7\n")
    document = {"images": images, "annotations": annotations}
    (root / "coco" / "captions.json").write_text(json.dumps(document))
    return root
