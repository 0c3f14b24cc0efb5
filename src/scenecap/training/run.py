"""`scenecap train`, from datasets to a model folder."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from scenecap.datasets.features import FeatureCache
from scenecap.datasets.scenes import Scene
from scenecap.describer import Describer, word_vectors
from scenecap.errors import DataError, ModelError
from scenecap.language.vocabulary import Vocabulary, caption_words
from scenecap.model.checkpoint import Checkpoint
from scenecap.model.network import CaptionNetwork
from scenecap.progress import progress
from scenecap.reranking import Reranker
from scenecap.storage import read_settings, write_settings
from scenecap.training.config import Preset
from scenecap.training.data import Corpus
from scenecap.training.examples import Example, build_example
from scenecap.training.language_stage import LanguageVectors, fit_language_encoder
from scenecap.training.loop import Figures, fit
from scenecap.training.objective import CaptionObjective
from scenecap.training.validation import validation_cider

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
RUN_FILE = "training.json"
_FEW_CAPTIONS = 2000


@dataclass(frozen=True)
class Prepared:
    """A corpus made ready for training. Runs on the same data can share one."""

    cache: FeatureCache
    vocabulary: Vocabulary
    examples: list[Example]
    photo_features: np.ndarray
    val: list[tuple[Scene, str]]
    texts: list[str]

    @classmethod
    def of(cls, corpus: Corpus, cache: FeatureCache, min_word_count: int) -> Self:
        val = cache.fill(corpus.val)
        train, held = cache.fill(corpus.train), {key for _, key in val}
        if twice := sum(key in held for _, key in train):
            log.warning(
                "%d training photos are also validation photos, and are not trained on", twice
            )
            train = [(scene, key) for scene, key in train if key not in held]
        if not train or len(val) < 2:
            raise DataError(
                f"{len(train)} training and {len(val)} validation photos can be used, "
                "but training needs at least 1 and 2"
            )
        captions = [caption_words(r.text) for scene, _ in train for r in scene.references]
        # In a small dataset, most words are rare.
        vocabulary = Vocabulary.from_captions(
            captions, min_word_count if len(captions) > _FEW_CAPTIONS else 1
        )
        examples, features = [], []
        for scene, key in progress(train, len(train), "Matching nouns to nodes"):
            graph = cache.graph(key)
            examples.append(build_example(scene, key, graph, cache.heads.names.objects, vocabulary))
            features.append(graph.photo_feature)
        log.info(
            "%d training photos, %d validation photos, %d words",
            len(train),
            len(val),
            len(vocabulary.words),
        )
        return cls(cache, vocabulary, examples, np.stack(features), val, corpus.texts)

    def captions(self) -> list[list[str]]:
        return [[caption.text for caption in example.captions] for example in self.examples]

    def fingerprint(self) -> str:
        keys = [example.key for example in self.examples] + [key for _, key in self.val]
        content = (self.cache.heads.fingerprint(), keys, self.captions())
        return hashlib.sha256(ascii(content).encode()).hexdigest()[:16]


def check_folder(out: Path, preset: Preset, data: str | None = None) -> None:
    """`out` has to be new, empty, or this very run's; only the number of epochs may differ."""
    if not (out / RUN_FILE).exists():
        if out.is_file() or any(not path.name.startswith(".") for path in out.glob("*")):
            raise ModelError(f"{out}: exists and holds no training run; choose another --out")
        return
    earlier = read_settings(out / RUN_FILE, FORMAT_VERSION)
    differences = [
        f"{section}.{name}"
        for section in ("model", "training")
        for name, value in earlier["preset"][section].items()
        if name != "epochs" and value != getattr(getattr(preset, section), name, None)
    ]
    if data not in (None, earlier["data"]):
        differences.append("photos or captions")
    if differences:
        raise ModelError(
            f"{out}: holds a run with other {', '.join(differences)}; choose another --out"
        )


def _language_stage(
    network: CaptionNetwork, data: Prepared, preset: Preset, state: Path
) -> LanguageVectors | None:
    if not preset.model.has_language_encoder:
        return None
    own = [text for texts in data.captions() for text in texts]
    fit_language_encoder(network, data.vocabulary, own + data.texts, preset.training, state)
    return LanguageVectors(network, data.vocabulary, own)


def _without_missing_boxes(preset: Preset, examples: Sequence[Example]) -> Preset:
    config = preset.training
    wanted = config.region_weight or config.localisation_weight
    if not wanted or any(caption.boxed.any() for e in examples for caption in e.captions):
        return preset
    if config.matched_regions:
        log.warning("The data has no phrase boxes: grounding is learnt from noun matching alone")
        return preset
    log.warning("The data has no phrase boxes: training without the region and localisation losses")
    return replace(preset, training=replace(config, region_weight=0.0, localisation_weight=0.0))


def train(
    data: Prepared,
    preset: Preset,
    out: Path,
    device: str = "cpu",
    language_state: Path | None = None,
) -> None:
    """Train, or go on training, in `out`. It holds the epoch with the best validation CIDEr."""
    record: dict[str, Any] = {"preset": asdict(preset), "data": data.fingerprint()}
    check_folder(out, preset, record["data"])
    if not (out / RUN_FILE).exists():
        write_settings(out / RUN_FILE, record, FORMAT_VERSION)
    preset = _without_missing_boxes(preset, data.examples)
    heads = data.cache.heads
    heads.save(out)
    Reranker(data.photo_features, data.captions()).save(out)

    torch.manual_seed(preset.training.seed)
    network = CaptionNetwork(preset.model, len(data.vocabulary), word_vectors(heads)).to(device)
    checkpoint = Checkpoint(network, data.vocabulary, preset.decoding)
    objective = CaptionObjective(network, preset.training, data.cache.graph).to(device)
    objective.language = _language_stage(
        network, data, preset, language_state or out / "stage1.state"
    )

    def after_epoch(history: list[Figures], trace: list[Figures]) -> None:
        history[-1]["val_cider"] = validation_cider(
            Describer(heads, checkpoint), data.val, data.cache
        )
        if history[-1]["val_cider"] >= max(epoch["val_cider"] for epoch in history):
            checkpoint.save(out)
        write_settings(out / RUN_FILE, record | {"epochs": history, "steps": trace}, FORMAT_VERSION)

    history = fit(objective, data.examples, preset.training, out / "resume.state", after_epoch)
    best = max(reversed(range(len(history))), key=lambda epoch: history[epoch]["val_cider"])
    log.info("%s holds epoch %d, validation CIDEr %.1f", out, best + 1, history[best]["val_cider"])
