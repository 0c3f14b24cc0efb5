"""`scenecap train` for the writer, from photos and their examples to a model folder."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from scenecap.captioning.request import Request
from scenecap.datasets.features import SeenCache, in_parallel, photo_of
from scenecap.datasets.scenes import Scene
from scenecap.datasets.store import photo_bytes, photo_key
from scenecap.errors import PhotoError
from scenecap.files.checksums import checksum
from scenecap.metrics.cider import cider
from scenecap.models.loading import SHIPPED, heads_folder, writer_family
from scenecap.models.writer_config import WriterConfig, load_writer, save_writer
from scenecap.models.writer_family import WriterFamily
from scenecap.runtime.int8_training import has_int8
from scenecap.training.config import Preset
from scenecap.training.data import Corpus, apart
from scenecap.training.fine_tuning import parent_digests
from scenecap.training.process_group import ProcessGroup
from scenecap.training.run import Run
from scenecap.training.stages import Stage
from scenecap.training.writer.examples import caption_examples, fixed_opening, own_nouns
from scenecap.training.writer.objective import PhotoExamples, WriterObjective
from scenecap.vision.heads import GraphHeads
from scenecap.vlm.smolvlm.adapter import new_adapter
from scenecap.vlm.smolvlm.pretrained import encode, plain, token_spans
from scenecap.vlm.smolvlm.torch_runtime import TorchLanguageModel

log = logging.getLogger(__name__)
_VALIDATED = 100
_MOST_WORDS, _MOST_TOKENS = 60, 128


def _shortened(text: str) -> str:
    """A text without spaces is one word however long it is, so its tokens are limited too."""
    text = " ".join(text.split()[:_MOST_WORDS])
    spans = token_spans(text)
    return text[: spans[_MOST_TOKENS, 0]] if len(spans) > _MOST_TOKENS else text


def _texts(scene: Scene) -> list[str]:
    return [_shortened(reference.text) for reference in scene.references]


def fit_writer(
    family: WriterFamily,
    photos: Sequence[PhotoExamples],
    val: Sequence[Scene],
    cache: SeenCache,
    run: Run,
) -> None:
    """`run.out` holds the epoch with the best CIDEr on up to 100 validation photos."""
    val = val[:_VALIDATED]

    def validate() -> float:
        said = (
            family.describe(cache.seen(photo_of(s)), Request(1, caution=0)).captions for s in val
        )
        return cider([own[0].text if own else "" for own in said], list(map(_texts, val)))

    # On a CPU the two share the adapter's memory, so validation follows the training.
    model = family.language_model
    if not isinstance(model, TorchLanguageModel):
        model = TorchLanguageModel(family.adapter, "cpu", has_int8())
    objective = WriterObjective(model, cache, family.config.one_sentence)
    stage = Stage("captions", objective, photos, run.preset.training, "resume.state")
    run.fit([stage], validate, lambda: save_writer(run.out, family.config, model.adapter.arrays()))


def _suited(
    config: WriterConfig, photos: Sequence[Sequence[str]], heads: GraphHeads
) -> WriterConfig:
    """The settings under which it can write as these captions do."""
    texts = [text for own in photos for text in own]
    if opening := fixed_opening(texts, heads.labels):
        log.info("Every caption will begin with %r, as yours do", opening)
    if nouns := own_nouns([text.removeprefix(opening) for text in own] for own in photos):
        log.info("These nouns will be said without evidence: %s", ", ".join(nouns))
    lengths = [len(encode(plain(text))) for text in texts]
    simple = np.mean([text.find(".") == len(text) - 1 for text in texts]) > 0.5
    return replace(
        config,
        strength=1.0,
        shipped=False,
        longest=max(config.longest, int(np.quantile(lengths, 0.95)) + 4),
        one_sentence=bool(simple),
        opening=opening,
        own_nouns=tuple(sorted({*config.own_nouns, *nouns})),
    )


def _readable(scenes: Sequence[Scene], cache: SeenCache) -> list[tuple[Scene, str]]:
    """See every photo now. Gives those that can be read, with their keys."""

    def key(scene: Scene) -> str | None:
        try:
            cache.seen(photo_of(scene))
            return photo_key(photo_bytes(photo_of(scene)))
        except PhotoError as error:
            log.warning("%s; left out", error)
            return None

    keys = in_parallel(key, scenes, "Seeing the photos")
    return [(scene, own) for own, scene in zip(keys, scenes, strict=True) if own]


def train_writer(
    corpus: Corpus, preset: Preset, parent: Path | None, out: Path, group: ProcessGroup
) -> None:
    """Train the adapter in the folder `parent` further, or else a new one."""
    heads = GraphHeads.load(heads_folder(parent) if parent else SHIPPED)
    config, adapter = (
        load_writer(parent)
        if parent
        else (preset.writer, new_adapter(preset.writer.rank, preset.training.seed))
    )
    cache = SeenCache(heads.side, group.device)
    if group.size > 1:
        with group.together():
            _readable(group.share([*corpus.val, *corpus.train]), cache)
    train, val = apart(_readable(corpus.train, cache), _readable(corpus.val, cache))
    texts = [_texts(scene) for scene, _ in train]
    config = _suited(config, texts, heads)
    family = writer_family(config, adapter, heads, group.device)
    rng, photos = np.random.default_rng(preset.training.seed), []
    for (scene, _), own in zip(train, texts, strict=True):
        evidence = family.detector.evidence(cache.seen(photo_of(scene)))
        examples = caption_examples(scene, own, evidence, rng, len(config.opening))
        photos.append(PhotoExamples(photo_of(scene), list(examples)))
    keys, parents = [key for _, key in train + val], parent_digests(parent) if parent else [None]
    digests = [checksum([ascii((keys, texts, own)).encode()]) for own in parents]
    run = Run.begin(out, preset, digests, heads, group)
    fit_writer(family, photos, [scene for scene, _ in val], cache, run)
