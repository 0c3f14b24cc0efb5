"""Sample the sentences that a round has marked, and lay them out for its readers."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from scenecap.captioning.parts import propose
from scenecap.captioning.pipeline import Pipeline
from scenecap.captioning.regions import region_names
from scenecap.captioning.safety import without_presuming
from scenecap.graph.boxes import Box, box_area, scale_box
from scenecap.training.writer.examples import part_of
from scenecap.vlm.protocol import WHOLE, Part, Sampling
from scripts.writer.examples import true_names
from scripts.writer.sources import Sources

_FIRST, _PARTS, _NODES, _EACH = 4, 4, 2, 2
_CELL = 768
_INKS = ("red", "cyan")


def _chosen(
    sources: Sources, name: str, pipeline: Pipeline, rng: np.random.Generator
) -> list[Part]:
    """What a user might choose: a box, two boxes or a noun; or nothing."""
    checker, kind = (
        pipeline.checker,
        rng.choice(["box", "pair", "noun", ""], p=[0.25, 0.2, 0.1, 0.45]),
    )
    objects = checker.evidence.detections.graph.objects
    boxes = [own.box for own in sources.scene(name).instances or ()]
    boxes = boxes or [*map(tuple, objects.boxes[objects.scores > 0.2].tolist())]
    boxes = [box for box in boxes if box_area(box) > 0.01]
    if kind == "noun" and (nouns := true_names(sources, name)):
        found = checker.evidence.check(f"a {rng.choice(nouns)}")[:1]
        return [Part((part := part_of(found, checker.evidence)).nouns, part.boxes[:1])] * len(found)
    picked = [boxes[i] for i in rng.permutation(len(boxes))[: {"box": 1, "pair": 2}.get(kind, 0)]]
    nouns = [noun for box in picked for noun in [*region_names(checker, box)][:1]]
    return [Part(tuple(nouns), tuple(picked))] if picked and len(nouns) == len(picked) else []


def _offered(pipeline: Pipeline, rng: np.random.Generator, count: int) -> list[Part]:
    """Some of the detector's parts that the writer passes over, and then the writer's own."""
    evidence = pipeline.checker.evidence
    own = propose(evidence, pipeline.writer.parts(), (), 6)
    nodes = [part for part in propose(evidence, {}, (), 10) if part not in own[:3]]
    nodes = [nodes[index] for index in rng.permutation(len(nodes))[:_NODES]]
    return [*dict.fromkeys([*nodes, *(own[index] for index in rng.permutation(len(own)))])][:count]


def sample(sources: Sources, name: str, pipeline: Pipeline, rng: np.random.Generator) -> list[dict]:
    """Half of the photos get the beam search that users get, and half get sampled sentences."""
    chosen = _chosen(sources, name, pipeline, rng)
    parts = [WHOLE, *_offered(pipeline, rng, _PARTS - len(chosen)), *chosen]
    sampling = Sampling(20, 0.6, int(rng.integers(1 << 31))) if rng.random() < 0.5 else None
    sentences = {}
    for part, own in zip(parts, pipeline.writer.write(parts, sampling), strict=True):
        safe = [one for one in own if without_presuming(one.text) == one.text]
        safe = [one for one in safe if len(one.text.split()) > 2]
        for index in sorted(rng.permutation(len(safe))[: _EACH if part.nouns else _FIRST]):
            sentence = {"about": [*part.nouns], "text": safe[index].text}
            if part.boxes:
                sentence["boxes"] = np.round(part.boxes, 3).tolist()
            if safe[index].log_prob:
                sentence["log_prob"] = round(safe[index].log_prob, 2)
            sentences.setdefault(sentence["text"], sentence)
    return [*sentences.values()]


def _cell(path: Path, number: int, boxes: Sequence[Box]) -> Image.Image:
    photo = ImageOps.contain(
        Image.open(path).convert("RGB"), (_CELL,) * 2, Image.Resampling.LANCZOS
    )
    for box, ink in zip(boxes, _INKS, strict=False):
        ImageDraw.Draw(photo).rectangle(scale_box(box, *photo.size), outline=ink, width=2)
    cell = Image.new("RGB", (_CELL + 8, _CELL + 36), "white")
    cell.paste(photo, (0, 32))
    ImageDraw.Draw(cell).text((0, 0), f"Photo {number}", "black", ImageFont.load_default(26))
    return cell


def write_batch(data: Path, rows: Sequence[dict], folder: Path, across: int = 2) -> None:
    """One reader's work: sheets of `across` × `across` photos, and their numbered sentences."""
    folder.mkdir(parents=True, exist_ok=True)
    lines, cells = [], []
    for number, row in enumerate(rows, 1):
        boxes = next((own["boxes"] for own in row["sentences"] if "boxes" in own), [])
        cells.append(_cell(data / row["file_name"], number, boxes))
        lines.append(f"Photo {number}")
        for index, own in enumerate(row["sentences"], 1):
            inks = " and ".join(_INKS[: len(own.get("boxes", ()))])
            role = f"({inks} box) " if inks else "" if own["about"] else "(first) "
            role = f"[list {own['list']}] {role}" if "list" in own else role
            lines.append(f"{number}.{index} {role}{own['text']}")
    (width, height), each = cells[0].size, across**2
    for start in range(0, len(cells), each):
        sheet = Image.new("RGB", (across * width, across * height), "white")
        for place, cell in enumerate(cells[start : start + each]):
            sheet.paste(cell, (place % across * width, place // across * height))
        sheet.save(folder / f"sheet-{start // each + 1:02}.jpg", quality=88)
    (folder / "sentences.txt").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / "rows.json").write_text(json.dumps(rows))


def read_batch(folder: Path) -> list[dict]:
    """The rows with the marks in marks*.txt, whose lines are like `3.2 F red | on a table`."""
    rows = json.loads((folder / "rows.json").read_bytes())
    lines = (line for file in folder.glob("marks*.txt") for line in file.read_text().splitlines())
    marks = {number: rest for number, _, rest in (line.partition(" ") for line in lines)}
    for number, row in enumerate(rows, 1):
        if any("list" in sentence for sentence in row["sentences"]):
            row["preferred"] = marks[str(number)].strip()
        for index, sentence in enumerate(row["sentences"], 1):
            mark, _, false = marks.get(f"{number}.{index}", "").partition(" ")
            if mark not in ("G", "D", "F"):
                raise ValueError(f"{folder}: sentence {number}.{index} has no mark")
            phrases = [own.strip() for own in false.split("|") if own.strip() and mark == "F"]
            sentence |= {"mark": mark, "false": phrases}
    return rows
