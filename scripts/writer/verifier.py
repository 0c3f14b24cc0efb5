"""The verifier's training data: marked samples, true and edited sentences, and absent nouns."""

import hashlib
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from scenecap.captioning.features import Features
from scenecap.captioning.regions import there_is
from scenecap.captioning.verifier import KINDS
from scenecap.datasets.features import in_parallel
from scenecap.files.writing import replacing
from scenecap.language.claims import Claims, Span, claims_of, spans_overlap
from scenecap.language.tokens import tokenize
from scenecap.language.wordnet import nouns_match
from scenecap.metrics.objects import CocoSynonyms
from scenecap.models.writer_family import WriterFamily
from scripts.writer.examples import peoples_captions, saliences, true_names
from scripts.writer.fit_verifier import Marked
from scripts.writer.marks import false_spans
from scripts.writer.sources import Sources, rng_for, shuffled

_SYNONYMS = CocoSynonyms.derived()
_EDITED, _VALIDATION = 500, 150


@dataclass(frozen=True)
class Labelled:
    text: str
    false: Sequence[Span] = ()
    kind: int = -1
    dull: bool | None = None


def own_sentences(row: dict) -> list[Labelled]:
    """A false sentence whose words were not given is false as a whole."""
    return [
        Labelled(own["text"], false_spans(own) or [(0, len(own["text"]))])
        if own["mark"] == "F"
        else Labelled(own["text"], dull=own["mark"] == "D")
        for own in row["sentences"]
    ]


def edited(edit: dict) -> Labelled:
    """The words that differ from the true sentence's are the false ones."""
    (true,), (false,) = (claims_of(edit[key])[:1] for key in ("true", "false"))
    words = ([own.text[slice(*span)] for span in own.words] for own in (true, false))
    changes = [own for own in SequenceMatcher(None, *words).get_opcodes() if own[0] != "equal"]
    spans = [span for *_, start, end in changes for span in false.words[start:end]] or false.words
    return Labelled(edit["false"], [(spans[0][0], spans[-1][1])], KINDS.index(edit["kind"]))


def _asked(sources: Sources, name: str, rng: np.random.Generator) -> Iterator[Labelled]:
    """Two nouns that are there, and two that are not: one the detector might take to be there."""
    scene, present = sources.scene(name), true_names(sources, name)
    if scene.instances is not None:
        named = {own for r in scene.references for own in _SYNONYMS.mentions(tokenize(r.text))}
        known, nouns = named | {own.label for own in scene.instances}, sources.coco_classes
    else:
        known, nouns = set(present), sources.subject_classes
    absent = [noun for noun in nouns if not any(nouns_match(noun, own) for own in known)]
    likely = np.argsort(-sources.detections(name).logits(absent).max(1))[:10]
    for noun in rng.permutation(present)[:2].tolist():
        yield Labelled(there_is(noun))
    for noun in (absent[rng.choice(likely)], str(rng.choice(absent))):
        text = there_is(noun)
        yield Labelled(text, [(text.rindex(noun), len(text) - 1)], KINDS.index("thing"))


def given_sentences(sources: Sources, name: str) -> list[Labelled]:
    edits = sources.described[name]["edits"]
    true = [edit["true"] for edit in edits]
    true += [] if name.startswith("rooms") else peoples_captions(sources.scene(name))[:1]
    asked = _asked(sources, name, rng_for(name))
    return [*map(Labelled, dict.fromkeys(true)), *map(edited, edits), *asked]


def _within(claims: Claims, span: Span) -> list[bool]:
    return [spans_overlap(word, span) for word in claims.words]


@dataclass(frozen=True)
class Reader:
    """Gives sentences their features, which it keeps in `folder`."""

    sources: Sources
    family: WriterFamily
    folder: Path

    def features(self, name: str, texts: Sequence[str], given: bool) -> list[Features]:
        key = hashlib.sha256(ascii((name, [*texts], given)).encode()).hexdigest()[:24]
        if not (path := self.folder / f"{key}.pickle").exists():
            checker = self.family.pipeline(
                self.sources.cache.seen(self.sources.data / name)
            ).checker
            read = checker.features([claims_of(text)[0] for text in texts], given)
            with replacing(path) as scratch:
                scratch.write_bytes(pickle.dumps([features for features, _ in read]))
        return pickle.loads(path.read_bytes())

    def marked(self, name: str, sentences: Sequence[Labelled], given: bool) -> list[Marked]:
        found, read = [], self.features(name, [own.text for own in sentences], given)
        salient = saliences(self.sources, name)
        for own, features in zip(sentences, read, strict=True):
            claims = claims_of(own.text)[0]
            false, salience = np.zeros(len(claims.words), int), np.full(len(claims.words), -1, "f")
            for number, span in enumerate(own.false, 1):
                false[_within(claims, span)] = number
            for thing in claims.things if salient else ():
                salience[_within(claims, thing.span)] = salient.get(thing.name, 0)
            if false.any() == bool(own.false):
                found.append(Marked(features, false, salience, own.kind, own.dull))
        return found


def training_sentences(reader: Reader, rounds: Sequence[dict[str, dict]]) -> list[Marked]:
    sources = reader.sources
    names = [name for name in sources.pools[1] if sources.described[name]["edits"]][:_EDITED]

    def read(jobs: list[tuple[str, list[Labelled]]], given: bool) -> list[Marked]:
        found = in_parallel(lambda job: reader.marked(*job, given), jobs, "Reading the sentences")
        return [sentence for own in found for sentence in own]

    own = read([(name, own_sentences(row)) for rows in rounds for name, row in rows.items()], False)
    given = read([(name, given_sentences(sources, name)) for name in names], True)
    # The given ones count twice, or the rounds' many would crowd them out.
    return own + 2 * given


def validation_sentences(reader: Reader) -> list[Features]:
    """True sentences about validation photos."""

    def read(row: dict) -> list[Features]:
        texts = [edit[key] for key in ("true", "false") for edit in row["edits"]]
        return reader.features(row["file_name"], texts, True)[: len(row["edits"])]

    every = reader.sources.rows("described", "val")
    rows = [every[name] for name in shuffled(every)[:_VALIDATION]]
    return [features for own in in_parallel(read, rows, "Reading") for features in own]
