"""Have the pretrained model describe photos and crops. Its lines are kept, so each is made once."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from scenecap.datasets.features import in_parallel
from scenecap.datasets.scenes import Scene
from scenecap.language.things import find_things
from scenecap.models.writer.confirming import confirmed
from scenecap.models.writer.onnx_runtime import OnnxTower
from scenecap.models.writer.seeds import new_seeds, node_seeds
from scenecap.models.writer.tree import Tree
from scenecap.photos.reading import load_photo
from scenecap.training.writer.teacher import crop_around, describe_crop, describe_whole
from scenecap.vision.localiser import Localiser
from scripts.writer.sources import Sources

FILE = Path(__file__).parent / "model-labelled.jsonl"


def read_texts() -> dict[str, dict]:
    lines = FILE.read_text("utf-8").splitlines() if FILE.exists() else ()
    return {row["photo"]: row for row in map(json.loads, lines)}


def _row(
    sources: Sources, localiser: Localiser, tower: OnnxTower, name: str, labels: dict, scene: Scene
) -> dict:
    tree, evidence = sources.evidence(scene, localiser)
    row = {"photo": f"{name}/{scene.path.name}", "caption": None, "parts": []}
    if name in ("varied", "rooms"):
        own = labels.get(scene.file_name, {}).get("labels", ())
        row["caption"] = describe_whole(tree, evidence, own[0] if len(own) == 1 else None)
    # A photo's subject is no part of it.
    subject = find_things(row["caption"] or "".join(r.text for r in scene.references[:1]))[:1]
    objects, photo = evidence.sight.graph.objects, load_photo(scene.path, 512).image
    taken = [node_seeds(evidence)[objects.salience.argmax()]]
    seeds = new_seeds(evidence, [thing.name for thing in subject], taken)
    for seed in confirmed(tree, evidence, seeds)[:3]:
        noun, box = seed.label, tuple(np.round(seed.box, 3).tolist())
        if seed.score >= 0.4 and (crop := crop_around(photo, box)):
            crop_tree = Tree.of(sources.stock, tower(crop).float().numpy())
            if text := describe_crop(crop_tree, evidence, noun):
                row["parts"].append({"noun": noun, "box": box, "text": text})
            break
    return row


def write_texts(sources: Sources, localiser: Localiser, photos: dict[str, int]) -> None:
    done, labels, tower = read_texts(), sources.rows("varied", "train"), OnnxTower(threads=1)
    for name, count in photos.items():
        todo = [s for s in sources.scenes(name, count) if f"{name}/{s.path.name}" not in done]
        work = partial(_row, sources, localiser, tower, name, labels)
        for row in in_parallel(work, todo, f"Describing {name}"):
            with FILE.open("a", encoding="utf-8") as file:
                file.write(json.dumps(row) + "\n")
