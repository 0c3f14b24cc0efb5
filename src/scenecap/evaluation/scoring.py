"""Score predictions against scenes with every metric that applies."""

import json
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from importlib.metadata import version

import numpy as np

from scenecap.datasets.scenes import Scene
from scenecap.errors import DataError, ModelError
from scenecap.evaluation.gvd import generated_mentions, grounded_references
from scenecap.evaluation.matching import Item, match, reference_texts, some_of
from scenecap.evaluation.options import Options
from scenecap.evaluation.predictions import Prediction
from scenecap.evaluation.report import Report
from scenecap.files.checksums import checksum
from scenecap.language.tokens import tokenize
from scenecap.metrics.accuracy import accuracy_tallies
from scenecap.metrics.chair import chair_tallies
from scenecap.metrics.cider import FEWEST_PHOTOS, Cider
from scenecap.metrics.control import noun_ious
from scenecap.metrics.diversity import diversity_tallies, draw
from scenecap.metrics.grounding import grounding_tallies, localisation_tally
from scenecap.metrics.jars import ScorerUnavailableError, meteor_tally, spice_tally
from scenecap.metrics.objects import CocoSynonyms, EntityClasses
from scenecap.metrics.sentences import NOT_SPLIT, Tokens, is_unsplit, mostly_unsplit
from scenecap.metrics.tally import Tally
from scenecap.metrics.tuples import sentence_tuple_f1

# Below this many photos, CIDEr's weights are visibly those of the sample.
_STABLE_PHOTOS = 100


def _digest(content: object) -> str:
    return checksum([json.dumps(content, sort_keys=True).encode()], 8)


def _sentences(texts: Iterable[str]) -> list[Tokens]:
    return [tuple(tokenize(text)) for text in texts]


class _Scoring:
    """One run. Each family of metrics is a method that returns its tallies, one row per item."""

    def __init__(self, items: list[Item], options: Options) -> None:
        self.items, self.options = items, options
        self.scenes = [item.scene for item in items]
        self.predictions = [item.prediction or Prediction(item.name) for item in items]
        self.texts = [prediction.captions or () for prediction in self.predictions]
        self.best = _sentences(next(iter(texts), "") for texts in self.texts)
        self.references = [_sentences(item.references) for item in items]
        self.boxed = any(p.boxes for s in self.scenes for r in s.references for p in r.phrases)
        self.settings: dict[str, object] = {}
        self.notes: list[str] = []
        self.unavailable: list[str] = []
        self._check_words("predictions", [next(iter(texts), "") for texts in self.texts])
        self._check_words("references", [item.references[0] for item in items])

    def _check_words(self, side: str, texts: list[str]) -> None:
        """A sentence that is one word matches all or nothing. `texts` has one for each item."""
        names = [i.name for i, text in zip(self.items, texts, strict=True) if is_unsplit(text)]
        if mostly_unsplit(texts):
            raise DataError(f"the {side} for {some_of(names)} are {NOT_SPLIT}")
        if names:
            self.notes.append(f"{len(names)} {side} are not split into words: {some_of(names)}")

    @cached_property
    def cider(self) -> Cider:
        if (corpus := self.options.frequencies) is not None:
            if len(texts := list(filter(None, map(reference_texts, corpus)))) < 2:
                raise DataError("CIDEr's document frequencies need at least two photos")
            self.settings["idf"] = f"given-{_digest(texts)}"
            return Cider.from_corpus(map(_sentences, texts))
        few = len(self.items) < FEWEST_PHOTOS
        self.settings["idf"] = "stored" if few else "references"
        if few:
            self.notes.append(
                f"CIDEr uses stored document frequencies from COCO and Flickr, as {len(self.items)}"
                " photo(s) cannot tell rare words from common ones; --frequencies names a corpus"
            )
        elif len(self.items) < _STABLE_PHOTOS:
            self.notes.append(
                f"CIDEr's document frequencies come from only {len(self.items)} photos, so it is "
                "not comparable with a full split's; --frequencies names a larger corpus"
            )
        return Cider.stored() if few else Cider.from_corpus(self.references)

    @cached_property
    def classes(self) -> EntityClasses:
        given = self.options.classes
        self.settings["classes"] = f"given-{_digest(sorted(given.names))}" if given else "derived"
        if not given:
            self.notes.append("object classes are our derived list; --classes takes GVD's")
        return given or EntityClasses.derived()

    @cached_property
    def synonyms(self) -> CocoSynonyms:
        given = self.options.synonyms
        self.settings["synonyms"] = f"given-{_digest(given.classes)}" if given else "derived"
        if not given:
            self.notes.append("CHAIR uses our derived synonyms; --synonyms takes the official list")
        return given or CocoSynonyms.derived()

    def _jars(self, candidates: list[Tokens], references: list[list[Tokens]]) -> dict[str, Tally]:
        tallies = {}
        for name, run in (("meteor", meteor_tally), ("spice", spice_tally)):
            if getattr(self.options, name) and name not in self.unavailable:
                try:
                    tallies[name] = run(candidates, references)
                except ScorerUnavailableError as error:
                    self.unavailable.append(name)
                    self.notes.append(str(error))
        return tallies

    def accuracy(self) -> dict[str, Tally]:
        tallies = accuracy_tallies([[best] for best in self.best], self.references, self.cider)
        tallies |= self._jars(self.best, self.references)
        if self.options.tuple_f1:
            tallies["tuple_f1"] = Tally.mean(
                list(map(sentence_tuple_f1, self.best, self.references))
            )
        return tallies | {"caption_length": Tally.mean([len(best) for best in self.best])}

    def oracle(self) -> dict[str, Tally]:
        if max(map(len, self.texts)) < 2:
            return {}
        pools = [_sentences(dict.fromkeys(texts or ("",))) for texts in self.texts]
        tallies = accuracy_tallies(pools, self.references, self.cider)
        groups = [group for pool, group in zip(pools, self.references, strict=True) for _ in pool]
        starts = np.cumsum([0, *map(len, pools[:-1])])
        for name, tally in self._jars([c for pool in pools for c in pool], groups).items():
            tallies[name] = Tally.mean(np.maximum.reduceat(tally.per_photo(), starts))
        return {f"oracle_{name}": tally for name, tally in tallies.items()}

    def diversity(self) -> dict[str, Tally]:
        if max(map(len, self.texts)) < 2:
            return {}
        samples, seed, training = self.options.samples, self.options.seed, self.options.training
        self.settings |= {"samples": min(samples, max(map(len, self.texts))), "seed": seed}
        draws = [
            draw(texts, samples, f"{seed}/{item.name}")
            for item, texts in zip(self.items, self.texts, strict=True)
        ]
        if training is None:
            return diversity_tallies(draws)
        self.settings["training"] = len(training)
        seen = {tuple(tokenize(r.text)) for scene in training for r in scene.references}
        return diversity_tallies(draws, seen)

    def grounding(self) -> dict[str, Tally]:
        said = any(p.groundings is not None or p.mentions is not None for p in self.predictions)
        forced = {
            "att": [prediction.att for prediction in self.predictions],
            "grd": [prediction.grd for prediction in self.predictions],
        }
        forced = {name: placed for name, placed in forced.items() if any(placed)}
        if not self.boxed or not (said or forced):
            return {}
        references = [grounded_references(scene, self.classes) for scene in self.scenes]
        tallies = {}
        if said:
            mentions = [generated_mentions(i.prediction, i.scene, self.classes) for i in self.items]
            tallies = grounding_tallies(mentions, references)
            labels = {mention.label for found in mentions for mention in found or ()}
            if unknown := sorted(labels - self.classes.names):
                self.notes.append(f"{len(unknown)} classes are not in the list: {some_of(unknown)}")
        for name, placed in forced.items():
            for item, answers in zip(self.items, placed, strict=True):
                if answers and len(answers) != (count := len(item.scene.references)):
                    raise DataError(
                        f"{name.upper()}: photo {item.name} has {count} reference "
                        f"captions, but boxes were given for {len(answers)}"
                    )
            tallies[name] = localisation_tally(placed, references)
        return tallies

    def hallucination(self) -> dict[str, Tally]:
        objects: CocoSynonyms | EntityClasses
        labels = [{instance.label for instance in s.instances or ()} for s in self.scenes]
        unlabelled = [scene.id for scene in self.scenes if scene.instances is None]
        if not unlabelled:
            objects = self.synonyms
            if unknown := sorted(n for n in set().union(*labels) if not objects.label(n)):
                self.notes.append(f"no CHAIR: the synonyms lack the labels {some_of(unknown)}")
                return {}
        elif self.boxed or self.options.classes:
            objects = self.classes
        else:
            if self.options.synonyms or len(unlabelled) < len(self.scenes):
                self.notes.append(
                    f"no CHAIR: no instance labels for {some_of(unlabelled)}; pass --instances"
                )
            return {}
        return chair_tallies(self.best, self.references, labels, objects)

    def control(self) -> dict[str, Tally]:
        embedding = self.options.embedding
        try:
            values = noun_ious(self.best, self.references, embedding.embed)
        except ModelError as error:
            self.unavailable.append("noun_iou")
            self.notes.append(f"no noun IoU: {error}")
            return {}
        self.settings["embedding"] = embedding.name
        self.notes.append(f"noun IoU uses the embedding {embedding.name}")
        return {"noun_iou": Tally.mean(values)}


def score(
    predictions: Sequence[Prediction], scenes: Sequence[Scene], options: Options | None = None
) -> Report:
    """Every score that the predictions and the references allow.

    Predictions with `regions` are scored by the region-set protocol, each against the captions
    about its regions. Intervals still resample whole photos.
    """
    options = options or Options()
    matching = match(predictions, scenes, options.count_missing)
    run = _Scoring(matching.items, options)
    families = [run.grounding]
    if matching.controlled:
        families = [run.accuracy, run.control]
    elif any(prediction.captions is not None for prediction in run.predictions):
        families = [run.accuracy, run.oracle, run.diversity, run.grounding, run.hallucination]
    tallies: dict[str, Tally] = {}
    for family in families:
        if family.__name__ in options.families:
            tallies |= family()
    if "caption_length" in tallies:
        tallies["caption_length"] = tallies.pop("caption_length")
    rows = {photo: row for row, photo in enumerate(dict.fromkeys(s.id for s in run.scenes))}
    if matching.controlled:
        owners = [rows[scene.id] for scene in run.scenes]
        tallies = {name: tally.pooled(owners) for name, tally in tallies.items()}
        run.settings["region_sets"] = len(run.items)
    if undefined := [name for name, tally in tallies.items() if math.isnan(tally.value)]:
        run.notes.append(f"not defined, as there was nothing to count: {', '.join(undefined)}")
    if len(undefined) == len(tallies):
        raise DataError(
            "none of the chosen metrics applies: diversity and the oracle need several captions a "
            "photo, grounding needs boxes in the predictions and in Entities references, CHAIR "
            "needs instance labels or Entities, and control needs 'regions'. "
            + "; ".join(run.notes)
        )
    settings = {
        "scenecap": version("scenecap"),
        "photos": len(rows),
        "references": _digest(sorted(item.references for item in run.items)),
        "missing": "zero" if options.count_missing else "skip",
        "tokens": "ptb",
    }
    return Report(
        photos=tuple(rows),
        tallies={name: tally for name, tally in tallies.items() if name not in undefined},
        signature="|".join(f"{key}:{value}" for key, value in (settings | run.settings).items()),
        notes=(*matching.notes(options.count_missing), *run.notes),
        unmatched={k: tuple(getattr(matching, k)) for k in ("missing", "extra", "duplicate")},
        unavailable=tuple(run.unavailable),
    )
