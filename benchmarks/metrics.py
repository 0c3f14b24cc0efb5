"""Agreement with pycocoevalcap, and speed against it. Needs the `jars` extra and Java.

    python benchmarks/metrics.py DATASET... [--photos 5000] [--demo RESULTS REFERENCES] [--meteor]

Each photo's first caption is scored against its others. Prints a JSON line per dataset.
"""

import argparse
import contextlib
import io
import json
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from scenecap.datasets.load import read_dataset
from scenecap.datasets.scenes import Scene
from scenecap.evaluation.options import Options
from scenecap.evaluation.prediction_files import read_predictions
from scenecap.evaluation.predictions import Prediction
from scenecap.evaluation.scoring import score
from scenecap.language import tokens


def java_tokens(groups: list[list[str]]) -> dict[int, list[str]]:
    # Any line break but "\n" would shift the official tokeniser's later captions by one.
    cleaned = [[{"caption": " ".join(text.splitlines())} for text in group] for group in groups]
    return PTBTokenizer().tokenize(dict(enumerate(cleaned)))


def official(candidates: list[str], references: list[list[str]]) -> dict[str, float]:
    pair = java_tokens(references), java_tokens([[text] for text in candidates])
    with contextlib.redirect_stdout(io.StringIO()):
        bleu = Bleu(4).compute_score(*pair)[0]
    scores = {f"bleu{order}": value for order, value in enumerate(bleu, 1)}
    scores |= {"rouge_l": Rouge().compute_score(*pair)[0], "cider": Cider().compute_score(*pair)[0]}
    return {name: 100 * float(value) for name, value in scores.items()}


def timed(run: Callable[[], dict[str, float]]) -> tuple[dict[str, float], dict[str, float]]:
    """The scores, and the seconds taken on the clock and on the processor, Java's included."""
    wall, processor = time.perf_counter(), sum(os.times()[:4])
    scores = run()
    return scores, {"wall": time.perf_counter() - wall, "cpu": sum(os.times()[:4]) - processor}


def ours(predictions: list[Prediction], scenes: list[Scene]) -> dict[str, float]:
    return score(predictions, scenes, Options(["accuracy"])).scores


def benchmark(scenes: list[Scene], photos: int) -> dict[str, object]:
    chosen = [scene for scene in scenes if len(scene.references) > 1][:photos]
    candidates = [scene.references[0].text for scene in chosen]
    rest = [Scene(scene.id, scene.file_name, scene.references[1:]) for scene in chosen]
    predictions = [Prediction(s.id, (text,)) for s, text in zip(rest, candidates, strict=True)]
    tokens._words.cache_clear()
    our_scores, our_time = timed(partial(ours, predictions, rest))
    references = [[reference.text for reference in scene.references] for scene in rest]
    their_scores, their_time = timed(partial(official, candidates, references))
    captions = [reference.text for scene in scenes for reference in scene.references]
    pairs = zip(captions, java_tokens([captions])[0], strict=True)
    return {
        "captions": len(captions),
        "tokenised_differently": sum(tokens.tokenize(text) != java.split() for text, java in pairs),
        "photos": len(chosen),
        "scores": our_scores,
        "largest_gap": max(abs(our_scores[name] - their_scores[name]) for name in their_scores),
        "seconds": {"scenecap": our_time, "pycocoevalcap": their_time},
        "speed_up": {clock: their_time[clock] / our_time[clock] for clock in our_time},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", type=Path, nargs="*")
    parser.add_argument("--photos", type=int, default=5000)
    parser.add_argument("--demo", type=Path, nargs=2, help="coco-caption's results and references")
    parser.add_argument("--meteor", action="store_true", help="score the demo with METEOR too")
    arguments = parser.parse_args()
    for path in arguments.datasets:
        scenes = [scene for split in read_dataset(path).values() for scene in split]
        print(json.dumps({"dataset": path.name, **benchmark(scenes, arguments.photos)}), flush=True)
    if arguments.demo:
        (scenes,) = read_dataset(arguments.demo[1]).values()
        options = Options(["accuracy"], meteor=arguments.meteor)
        scores = score(read_predictions(arguments.demo[0]), scenes, options).scores
        print(json.dumps({"dataset": "demo", "scores": scores}))


if __name__ == "__main__":
    main()
