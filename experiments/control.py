"""Positive controls: a made-up world in which a working consensus or sGPN has to help.

    python -m experiments.control [--save]

A scene is "a red dog chases a cat". Its graph has two wrong things beside the two real ones, and
a redundant copy of all four. Each node has one relation: the verb for the described pair, and
"near" for the rest. Nothing else tells them apart, unless the scene is `salient`.
"""

import argparse
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from experiments import page
from experiments.claims import SEEDS
from experiments.presets import language_state, preset_of
from scenecap.datasets.scenes import Reference, Scene
from scenecap.graph.scene_graph import Objects, SceneGraph, without_doubt
from scenecap.language.vocabulary import Vocabulary
from scenecap.models.config import Decoding
from scenecap.models.papers.batch import GraphBatch
from scenecap.models.papers.network import CaptionNetwork
from scenecap.models.papers.sentences import decode, propose
from scenecap.training.config import Preset
from scenecap.training.loop import fit
from scenecap.training.papers.examples import build_example
from scenecap.training.papers.language_stage import LanguageVectors, fit_language_stage
from scenecap.training.papers.objective import CaptionObjective
from scenecap.training.process_group import ProcessGroup
from scenecap.vision.heads import GraphInputs

THINGS = ("dog", "cat", "horse", "cow", "bird", "man", "woman", "boy")
COLOURS = ("red", "black", "white", "brown")
VERBS = ("chases", "watches")
VOCABULARY = Vocabulary(["a", *VERBS, *COLOURS, *THINGS])
_NEAR = len(VERBS)
_NODES = 8
_TRAIN, _HELD_OUT = 768, 200
_SIZE = 32
_TRAINING = {
    "schedule": "one-cycle", "epochs": 8, "language_epochs": 20, "batch": 24,
    "learning_rate": 0.015, "language_rate": None, "region_weight": 0.0, "localisation_weight": 0.0,
}  # fmt: skip


def make_scene(rng: np.random.Generator, salient: bool) -> tuple[str, SceneGraph]:
    """Nodes 0 and 1 are described, 2 and 3 are wrong, and 4 to 7 repeat them."""
    labels = np.tile(rng.permutation(len(THINGS))[:4], 2)
    colours, verb = np.tile(rng.integers(len(COLOURS), size=4), 2), rng.integers(len(VERBS))
    corners = np.tile(rng.random((4, 2)) / 2, (2, 1))
    features = 3 * np.eye(len(THINGS))[labels] + rng.normal(0, 0.3, (_NODES, len(THINGS)))
    salience = np.tile([0.7, 0.7, 0.3, 0.3], 2) if salient else np.full(_NODES, 0.5)
    boxes, scores = np.hstack([corners, corners + 0.4]), np.full(_NODES, 0.5)
    objects = Objects(boxes, features, labels, scores, salience, *without_doubt(labels))
    triples = np.array([(0, verb, 1), (2, _NEAR, 3), (4, _NEAR, 6), (7, _NEAR, 5)])
    attributes = np.column_stack([np.arange(_NODES), colours])
    text = f"a {COLOURS[colours[0]]} {THINGS[labels[0]]} {VERBS[verb]} a {THINGS[labels[1]]}"
    return text, SceneGraph(objects, attributes, triples, np.ones(4), features.mean(0))


def small(experiment: str, **training: float) -> Preset:
    """A row of the Flickr8k tables, at the world's size. Its boxes are random and unmarked."""
    preset = preset_of(f"flickr8k/{experiment}")
    sizes = dict.fromkeys(("node_size", "word_size", "lstm_size", "attention_size"), _SIZE)
    return Preset(
        replace(preset.model, augmented_regions=False, **sizes),
        replace(preset.training, **_TRAINING | training),
    )


@dataclass(frozen=True)
class Outcome:
    """Percentages, over scenes that were not trained on."""

    hallucinated: float
    """Of the things that the captions name."""
    recalled: float
    """Of the real things."""
    found: float | None
    """Of the scenes: the sGPN's best sub-graph is just the described pair."""
    aligned: float | None
    """Of the language vectors' variance: what the consensus explains."""


class World:
    def __init__(self, folder: Path, salient: bool = False) -> None:
        """Models share CGRL's first stage through `folder`."""
        rng, self._folder = np.random.default_rng(0), folder
        scenes = [make_scene(rng, salient) for _ in range(_TRAIN + _HELD_OUT)]
        self._texts, self._graphs = map(list, zip(*scenes, strict=True))
        self._examples = [
            build_example(Scene("", "", (Reference(text),)), str(key), graph, THINGS, VOCABULARY)
            for key, (text, graph) in enumerate(scenes[:_TRAIN])
        ]

    def outcome(self, preset: Preset) -> Outcome:
        """Train as `scenecap train` does, and caption the held-out scenes."""
        config, words = preset.training, 3 * torch.eye(len(THINGS))
        torch.manual_seed(config.seed)
        inputs = GraphInputs(words, words, words, feature_size=len(THINGS))
        network = CaptionNetwork(preset.model, VOCABULARY, inputs)
        objective = CaptionObjective(network, config, lambda key: self._graphs[int(key)])
        texts, state = self._texts[:_TRAIN], language_state(self._folder, preset)
        if preset.has_language_stage:
            fit_language_stage(network, VOCABULARY, texts, config, state, ProcessGroup())
        if preset.model.has_language_encoder:
            objective.language = LanguageVectors(network, VOCABULARY, texts)
        with TemporaryDirectory() as run:
            fit(objective, self._examples, config, Path(run, "resume.state"))
        return self._score(network)

    @torch.no_grad()
    def _score(self, network: CaptionNetwork) -> Outcome:
        texts, graphs = self._texts[_TRAIN:], self._graphs[_TRAIN:]
        encoded = network.encode(GraphBatch.of(graphs, network.device))
        greedy = Decoding(subgraphs=1, beam=1)
        chosen = propose(network, encoded, graphs, greedy, 0)
        decoded = decode(network, VOCABULARY, encoded, *chosen, greedy, 0)
        named = [set(sentence.words) & set(THINGS) for [[sentence]] in decoded]
        real = sum(len(own & set(text.split())) for own, text in zip(named, texts, strict=True))
        found = aligned = None
        if network.config.subgraphs:
            found = 100 * (chosen[0].masks == (np.arange(_NODES) < 2)).all(1).mean().item()
        if network.config.consensus == "aligned":
            spoken = LanguageVectors(network, VOCABULARY, texts).of(texts)
            error = (encoded.vectors - spoken).square().mean() / spoken.var(0).mean()
            aligned = 100 * (1 - error.item())
        hallucinated = 100 * (1 - real / max(sum(map(len, named)), 1))
        return Outcome(hallucinated, 100 * real / (2 * len(texts)), found, aligned)


def outcomes(seed: int, folder: Path) -> dict[str, Outcome]:
    world, unpaired = World(folder), {"seed": seed, "paired_alignment": 0}
    presets = {
        "Without CR": small("cgrl-pretrained-without-cr", seed=seed),
        "CGRL": small("cgrl-pretrained", seed=seed),
        "Visual graph": small("cgrl-pretrained-visual-graph", seed=seed),
        "Paper's losses": small("cgrl-pretrained", **unpaired),
        "Paper's losses, new decoder": small("cgrl-pretrained", pretrain_decoder=False, **unpaired),
        "Sub-GC": small("sub-gc", seed=seed),
        "Sub-GC, untrained sGPN": small("sub-gc", seed=seed, sgpn_weight=0),
    }
    found = {name: world.outcome(preset) for name, preset in presets.items()}
    salient = World(folder, salient=True).outcome(presets["Without CR"])
    return found | {"Without CR, telling regions": salient}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true", help="write results.json and the page")
    arguments, rows = parser.parse_args(), {}
    for seed in range(SEEDS):
        with TemporaryDirectory() as folder:
            for name, outcome in outcomes(seed, Path(folder)).items():
                own = {k: round(v, 1) for k, v in asdict(outcome).items() if v is not None}
                print(f"{name}, seed {seed}: {json.dumps(own)}", flush=True)
                rows.setdefault(name, []).append(own)
    if arguments.save:
        page.save(page.load() | {"control": rows})


if __name__ == "__main__":
    main()
