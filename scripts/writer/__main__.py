"""Build the shipped localiser and writer. Every stage resumes, or is skipped once it is done.

    python -m scripts.writer DATA WORK

Delete weights/localiser.safetensors to fit it again, and model-labelled.jsonl to write it again.
"""

import argparse
import hashlib
import logging
import re
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from scenecap.datasets.features import in_parallel
from scenecap.datasets.scenes import Scene
from scenecap.files.versioned import save_weights
from scenecap.language.grammar import closed_class
from scenecap.language.wordnet import word_classes
from scenecap.models.evidence import Evidence
from scenecap.models.loading import SHIPPED, writer_family
from scenecap.models.writer.adapter import Adapter
from scenecap.models.writer.config import WriterConfig, load_writer, save_writer
from scenecap.models.writer.pretrained import WHOLE, about
from scenecap.runtime.progress import progress
from scenecap.training.config import load_preset
from scenecap.training.process_group import ProcessGroup
from scenecap.training.run import Run
from scenecap.training.writer.lessons import (
    Lesson,
    caption_lessons,
    clause_lessons,
    fullest,
    part_lesson,
    tidied,
)
from scenecap.training.writer.objective import Taught
from scenecap.training.writer.run import fit_writer
from scenecap.vision.localiser import FILE, Localiser
from scripts.writer.localiser import fit_localiser
from scripts.writer.sources import Sources
from scripts.writer.texts import read_texts, write_texts

PHOTOS = {"varied": 520, "rooms": 200, "coco-extra": 520, "flickr8k": 260}
DESCRIBED = {"varied": 520, "rooms": 100, "coco-extra": 120}
"""How many of them the pretrained model describes, whole or in a crop."""
CONFIG = WriterConfig(strength=0.75, token_bonus=0.3, node_reward=3.5)
"""Chosen on the validation splits."""
_VALIDATED = 40
_FULLEST = 3
"""Of a photo's five captions, so many are learnt whole."""
_EMPTY = re.compile(r"\b(visible|present|shown|seen)\b")
"""Of the pretrained model's sentences that say only that a thing is there."""
_LEANING = re.compile(
    r"(?i)\b(it|this|that|these|those|here|they|also|left|right|picture of|photo|image|room is)\b"
)


def _is_english(text: str) -> bool:
    """Other words are the rooms' typing errors, and the pretrained model's misread labels."""
    words = re.findall(r"[a-z]{3,}", text.lower())
    return all(closed_class(word) or word_classes(word) for word in words)


def _stands_alone(text: str) -> bool:
    """The rooms' sentences follow one another, often say left or right, and may lack a verb."""
    return not _LEANING.search(text) and bool(re.match(r"(An?|The|Two) .* (is|are|has) ", text))


def _people_lessons(
    name: str, scene: Scene, evidence: Evidence, rng: np.random.Generator
) -> list[Lesson]:
    texts = [text for r in scene.references if (text := tidied(r.text)) and _is_english(text)]
    if name == "rooms":
        parts = (part_lesson(text, evidence, rng) for text in texts if _stands_alone(text))
        lessons = filter(None, parts)
    else:
        lessons = caption_lessons(scene, fullest(texts, evidence, _FULLEST), evidence, rng)
    return [*lessons, *clause_lessons(texts, evidence, rng)]


def _taught(sources: Sources, localiser: Localiser) -> list[Taught]:
    rng, rows, photos = np.random.default_rng(0), read_texts(), []
    scenes = [
        (name, scene) for name, count in PHOTOS.items() for scene in sources.scenes(name, count)
    ]
    for name, scene in progress(scenes, len(scenes), "Lessons"):
        row = rows.get(f"{name}/{scene.path.name}", {"caption": None, "parts": []})
        lessons = [Lesson(WHOLE, row["caption"])] if row["caption"] else []
        lessons += [Lesson(about([p["noun"]]), p["text"], (tuple(p["box"]),)) for p in row["parts"]]
        lessons = [x for x in lessons if _is_english(x.answer) and not _EMPTY.search(x.answer)]
        if scene.references:
            lessons += _people_lessons(name, scene, Evidence(sources.sight(scene), localiser), rng)
        # Twice, or the people's plainer words would wear away the names that it knew.
        photos += [Taught(scene.path, lessons)] * (1 + (name == "varied")) if lessons else []
    return photos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds " + ", ".join(PHOTOS))
    parser.add_argument("work", type=Path, help="for the training run")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("scenecap").setLevel(logging.INFO)
    sources = Sources(arguments.data)

    if not (SHIPPED / FILE).exists():
        save_weights(fit_localiser(sources), SHIPPED / FILE)
    localiser = Localiser.load(SHIPPED)
    write_texts(sources, localiser, DESCRIBED)

    preset = load_preset("writer")
    preset = replace(preset, training=preset.training.lasting(1))
    photos = _taught(sources, localiser)
    val = sources.scenes("coco", _VALIDATED, "val")
    paths = [*(photo.path for photo in photos), *(scene.path for scene in val)]
    # Now, on every core: training would do it on one.
    deque(in_parallel(sources.cache.seen, paths, "Seeing the photos"), 0)
    digest = hashlib.sha256(ascii([photo.lessons for photo in photos]).encode()).hexdigest()[:16]
    torch.manual_seed(0)
    family = writer_family(
        CONFIG, Adapter(CONFIG.rank), sources.heads, threads=torch.get_num_threads()
    )
    run = Run.begin(arguments.work, preset, digest, sources.heads, ProcessGroup())
    fit_writer(family, photos, val, sources.cache, run)
    save_writer(SHIPPED / "default", CONFIG, load_writer(arguments.work)[1])


if __name__ == "__main__":
    main()
