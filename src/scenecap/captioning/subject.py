"""Captions for training on one subject: a trigger word stands for the thing and for its looks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, takewhile

from scenecap.captioning.editing import Edit, edited
from scenecap.graph.boxes import box_area, box_intersection, box_iou
from scenecap.language.claims import claims_of, spans_overlap
from scenecap.language.grammar import COLOURS, closed_class
from scenecap.language.support import is_part
from scenecap.language.things import Thing
from scenecap.language.wordnet import (
    is_kind_of,
    noun_category,
    noun_lemma,
    nouns_match,
    senses,
    verb_lemma,
    word_classes,
)
from scenecap.results import Caption, Grounding, Result

_SAME_BOX = _INSIDE = 0.5
_ARTEFACT = 6
"""WordNet's category of man-made things."""
_WORD = re.compile(r"['’]s\b|\w+(?:-\w+)*")


def _things(caption: Caption) -> dict[Thing, Grounding | None]:
    """The caption's nouns in order, with spans in the whole caption, and their boxes if any."""
    found = {}
    for sentence in claims_of(caption.text):
        for thing in sentence.things:
            start, end = (edge + sentence.offset for edge in thing.span)
            boxes = (g for g in caption.groundings if spans_overlap(g.span, (start, end)))
            box = next(boxes, None)
            # The tagger takes the "small" of "a small, brown dog" for a noun.
            if box or caption.text[end : end + 1] != "," or not _only_describes(thing.name):
                found[replace(thing, span=(start, end))] = box
    return found


def _phrase_start(text: str, thing: Thing, after: int) -> int:
    """Where "a small, brown dog" begins. The noun before it ends at `after`."""
    words = [*_WORD.finditer(text, after, thing.span[1])]
    for word in reversed(words):
        if (kind := closed_class(word[0].lower())) == "DET" or word[0].lower() == "one":
            return word.start()
        if kind not in (None, "AND") or "." in text[word.end() : thing.span[0]]:
            break
    return words[-len(thing.phrase.split()) :][0].start()


def _only_describes(word: str) -> bool:
    """Whether a word can stand in a sentence about looks alone. An action or a place cannot."""
    if kind := closed_class(word):
        return kind != "PREP" or word in ("with", "of", "on", "around")
    adjective = "adj" in word_classes(word) and verb_lemma(word) == word
    return adjective or word in COLOURS or "-" in word


@dataclass(frozen=True)
class _Subject:
    noun: str
    trigger: str
    found: Grounding
    """Where a caption first names it."""

    def _is_named(self, thing: Thing, grounding: Grounding | None) -> bool:
        if thing.plural or not grounding or box_iou(grounding.box, self.found.box) < _SAME_BOX:
            return False
        # A coat has the box of the man in it, so the name has to fit too, if WordNet knows it.
        return nouns_match(thing.name, self.noun) or not senses(thing.name)

    def _owns(self, thing: Thing, grounding: Grounding | None) -> bool:
        """Whether the thing is a part of it: a dog's ear or a mug's handle, but no dog's collar."""
        worn = noun_category(thing.name) == _ARTEFACT != noun_category(self.noun)
        if worn or not is_part(thing.name):
            return False
        box = (grounding or self.found).box
        return bool(box_intersection(box, self.found.box) >= _INSIDE * box_area(box))

    def _is_about_looks(self, caption: Caption, start: int, end: int) -> bool:
        things = {t: box for t, box in _things(caption).items() if start <= t.span[0] < end}
        named = {word for thing in things for word in thing.phrase.split()}
        words = set(_WORD.findall(caption.text[start:end].lower().replace("’", "'"))) - named
        own = all(self._is_named(*pair) or self._owns(*pair) for pair in things.items())
        return bool(things) and own and all(map(_only_describes, words))

    def _mentions(self, caption: Caption) -> Iterator[tuple[Grounding | None, Edit]]:
        """Each name, with its adjectives and with any looks that follow: "with long hair"."""
        text, things = caption.text, _things(caption)
        order = list(things)
        for index, thing in enumerate(order):
            if not self._is_named(thing, things[thing]):
                continue
            start = _phrase_start(text, thing, order[index - 1].span[1] if index else 0)
            end, joint = thing.span[1], False
            for part in takewhile(lambda t: self._owns(t, things[t]), order[index + 1 :]):
                link = text[end : _phrase_start(text, part, end)]
                # "With a hand on the table" and "with its mouth open" are poses.
                looks = " " in part.phrase or is_kind_of(part.name, "hair")
                if not looks or link not in ((", ", " and ", ", and ") if joint else (" with ",)):
                    break
                end, joint = part.span[1], True
            # "With long hair and a hat" leaves "with a hat".
            following = [_phrase_start(text, t, end) for t in order if t.span[0] > end][:1]
            if joint and following and text[end : following[0]] in (" and ", ", and "):
                yield None, Edit(end, following[0], " with ")
            yield things[thing], Edit(start, end, self.trigger)

    def without_looks(self, caption: Caption) -> Caption:
        starts = [sentence.offset for sentence in claims_of(caption.text)]
        spans = pairwise([*starts, len(caption.text)])
        cuts = [Edit(*span, "") for span in spans if self._is_about_looks(caption, *span)]
        caption = edited(caption, cuts)
        return replace(caption, text=caption.text.rstrip())

    def named(self, caption: Caption) -> Caption:
        mentions = list(self._mentions(caption))
        spans = {grounding: edit[:2] for grounding, edit in mentions}
        groundings = tuple(replace(g, span=spans.get(g, g.span)) for g in caption.groundings)
        return edited(replace(caption, groundings=groundings), [edit for _, edit in mentions])

    def rewrite(self, result: Result) -> Result:
        """The first caption has the trigger, which stands alone if only its looks were told."""
        rewritten = (self.named(self.without_looks(caption)) for caption in result.captions)
        captions: list[Caption] = []
        for caption in rewritten:
            if caption.text and all(caption.text != other.text for other in captions):
                captions.append(caption)
        alone = replace(self.found, word=self.trigger, span=(0, len(self.trigger)))
        naming = (c for c in captions if any(g.word == self.trigger for g in c.groundings))
        first = next(naming, Caption(self.trigger, alone.score, (alone.node,), (alone,)))
        captions = [first, *(caption for caption in captions if caption is not first)]
        own = {g.node for caption in captions for g in caption.groundings if g.word == self.trigger}
        nodes = (replace(n, label=self.trigger) if n.id in own else n for n in result.graph.nodes)
        graph = replace(result.graph, nodes=tuple(nodes))
        return replace(result, captions=tuple(captions), graph=graph)


def _find(noun: str, captions: Sequence[Caption]) -> Grounding | None:
    """The first single thing that fits the noun best: by its very words, or as a kind of it."""
    fitting = [
        (thing, grounding)
        for caption in captions
        for thing, grounding in _things(caption).items()
        if grounding and not thing.plural and nouns_match(thing.name, noun)
    ]
    exact = (box for thing, box in fitting if " " in noun and noun in thing.phrase)
    kinds = (box for thing, box in fitting if is_kind_of(thing.name, noun))
    return next(chain(exact, kinds, (box for _, box in fitting)), None)


def with_triggers(result: Result, subjects: Mapping[str, str]) -> tuple[Result, list[str]]:
    """Rewrite the captions for each noun and its trigger. Also return the nouns that none names."""
    missing = []
    for noun, trigger in subjects.items():
        if found := _find(noun_lemma(noun), result.captions):
            result = _Subject(noun, trigger, found).rewrite(result)
        else:
            missing.append(noun)
    return result, missing
