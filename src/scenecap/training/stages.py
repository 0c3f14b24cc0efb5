"""Build a preset's model, and the stages in which it is trained."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from scenecap.models.checkpoint import Checkpoint
from scenecap.models.papers.model import SubgraphDescriber
from scenecap.models.papers.network import CaptionNetwork
from scenecap.models.papers.reranking import Reranker
from scenecap.models.pointer.model import PointerDescriber
from scenecap.models.pointer.network import PointerNetwork
from scenecap.training.config import Preset, TrainConfig
from scenecap.training.papers.examples import Example
from scenecap.training.papers.language_stage import LanguageVectors, fit_language_stage
from scenecap.training.papers.objective import CaptionObjective
from scenecap.training.pointer.objective import PointerObjective
from scenecap.training.pointer.self_critical import SelfCritical
from scenecap.training.prepared import Prepared
from scenecap.training.process_group import ProcessGroup

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stage:
    name: str
    objective: nn.Module
    items: Sequence[Any]
    config: TrainConfig
    state: str
    """The name of the file that it resumes from."""


def self_critical_state(first_epochs: int) -> str:
    """The second stage's file. A first stage that has been made longer needs its second again."""
    return f"self-critical-{first_epochs}.state"


def _without_missing_boxes(config: TrainConfig, examples: Sequence[Example]) -> TrainConfig:
    wanted = config.region_weight or config.localisation_weight
    if not wanted or any(caption.boxed.any() for e in examples for caption in e.captions):
        return config
    log.warning("The data has no phrase boxes: training without the region and localisation losses")
    return replace(config, region_weight=0.0, localisation_weight=0.0)


def subgraph_stages(
    data: Prepared, preset: Preset, out: Path, group: ProcessGroup, language_state: Path
) -> tuple[SubgraphDescriber, list[Stage]]:
    """CGRL's language stage is run here, as the next one is built on its result."""
    heads, (vocabulary, examples) = data.cache.heads, data.examples
    if group.is_main:
        Reranker(data.photo_features, data.captions()).save(out)
    config = _without_missing_boxes(preset.training, examples)
    torch.manual_seed(config.seed)
    network = CaptionNetwork(preset.model, vocabulary, heads.inputs)
    if data.parent:
        data.parent.pass_on(network, vocabulary)
        # On text alone, its decoder would unlearn the photos.
        config = replace(config, pretrain_decoder=False)
    objective = CaptionObjective(network, config, data.cache.graph).to(group.device)
    own = [text for texts in data.captions() for text in texts]
    if replace(preset, training=config).has_language_stage:
        others = [r.text for pool in data.text_only for scene in pool for r in scene.references]
        fit_language_stage(network, vocabulary, own + others, config, language_state, group)
    if preset.model.has_language_encoder:
        objective.language = LanguageVectors(network, vocabulary, own)
    model = SubgraphDescriber(heads, Checkpoint(network, vocabulary, preset.decoding, heads.inputs))
    return model, [Stage("captions", objective, examples, config, "resume.state")]


def pointer_stages(
    data: Prepared, preset: Preset, group: ProcessGroup
) -> tuple[PointerDescriber, list[Stage]]:
    heads, (vocabulary, examples), config = data.cache.heads, data.pointer_examples, preset.training
    if not any(p.boxes for scene, _ in data.train for r in scene.references for p in r.phrases):
        log.warning("The data has no phrase boxes: nouns find their nodes by label alone")
    torch.manual_seed(config.seed)
    network = PointerNetwork(preset.model, vocabulary, heads.inputs)
    if data.parent:
        data.parent.pass_on(network, vocabulary)
    else:
        network.encoder.standardise_photos(torch.from_numpy(data.photo_features).float())
    first = PointerObjective(network, config, examples, data.cache.graph).to(group.device)
    model = PointerDescriber(heads, Checkpoint(network, vocabulary, preset.decoding, heads.inputs))
    items = range(len(examples.photos))
    stages = [Stage("captions", first, items, config, "resume.state")]
    if config.self_critical_epochs:
        second = SelfCritical(first, model.lexicon, preset.decoding.caution)
        later = replace(
            config, epochs=config.self_critical_epochs, learning_rate=config.self_critical_rate
        )
        state = self_critical_state(config.epochs)
        stages.append(Stage("self-critical", second, items, later, state))
    return model, stages
