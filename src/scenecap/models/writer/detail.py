"""One paragraph: the subject, its parts and setting, the light, and any prominent text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from statistics import fmean

from scenecap.language.things import find_things
from scenecap.models.description import SceneCaption, SceneGrounding
from scenecap.models.writer.composing import Composer
from scenecap.models.writer.gate import Sentence
from scenecap.models.writer.parts import parts
from scenecap.models.writer.pretrained import asking
from scenecap.models.writer.search import Start, search
from scenecap.models.writer.tree import STOCK
from scenecap.models.writer.witness import answers

_SENTENCES = 6
_SHORT_PAIR = 11
"""In words."""
_LIGHT = Start(asking("Describe the lighting in one short sentence."), STOCK, "The")
_WRITING = Start(asking("What does the largest text say?"), STOCK, 'The text reads "')
_HAS_WRITING = 2.0
_LEGIBLE = -0.2
"""The least mean log-probability of what it reads. It makes small print up."""


def _referring_back(composer: Composer, sentence: Sentence) -> Sentence:
    """With "the" for the things that have been introduced."""
    known = {found.thing.name for earlier in composer.said for found in earlier.findings}
    text = sentence.text[len(composer.config.opening) :].strip()
    for found in reversed(sentence.findings[1:]):
        if found.thing.name in known:
            phrase = re.escape(found.thing.phrase)
            text = re.sub(rf"\ban? (?={phrase}\b)", "the ", text, count=1)
    text = text[0].upper() + text[1:]
    things = find_things(text)
    if [thing.name for thing in things] != [found.thing.name for found in sentence.findings]:
        return sentence
    findings = (replace(f, thing=thing) for f, thing in zip(sentence.findings, things, strict=True))
    return Sentence(replace(sentence.draft, text=text), tuple(findings))


def _closing(composer: Composer) -> list[Sentence]:
    written = answers(composer.tree, ["large written word"])[0] >= _HAS_WRITING
    light, *writing = search(composer.tree, [_LIGHT, *[_WRITING] * int(written)], 16)
    plain = (draft for draft in light[:1] if not find_things(draft.text))
    # The light, and no more furniture: the things have been described.
    lit = [s for s in composer.gate.passed(light) if all(f.thing.scenery for f in s.findings)]
    # Light has no outline to box.
    sentences = [Sentence(draft, ()) for draft in (*plain, *(s.draft for s in lit))][:1]
    for draft in (draft for own in writing for draft in own[:1]):
        words = re.match(r'The text reads "([^"]+?)\.?(?:"|$)', draft.text)
        if words and draft.log_prob / draft.length >= _LEGIBLE:
            sentences.append(Sentence(replace(draft, text=f'The text reads "{words[1]}".'), ()))
    return sentences


def _in_sentences(captions: Sequence[SceneCaption], most: int) -> list[list[SceneCaption]]:
    """Short neighbours share a sentence, and so do as many others as it takes to have `most`."""
    sentences = [[caption] for caption in captions]
    while pairs := [
        (len(first[0].text.split()) + len(second[0].text.split()), index)
        for index, (first, second) in enumerate(pairwise(sentences))
        # Only these are sure to have a verb.
        if all(len(own) == 1 and own[0].text.startswith("The ") for own in (first, second))
    ]:
        words, index = min(pairs)
        if len(sentences) <= most and (words > _SHORT_PAIR or len(sentences) <= 2):
            break
        sentences[index] += sentences.pop(index + 1)
    return sentences[:most]


def _written_out(sentences: Sequence[Sequence[SceneCaption]]) -> SceneCaption:
    text, groundings = "", list[SceneGrounding]()
    for first, *joined in sentences:
        moved = first.after(text + " " * bool(text))
        text, groundings = moved.text, [*groundings, *moved.groundings]
        for clause in joined:
            lowered = replace(clause, text="t" + clause.text[1:])
            moved = lowered.after(text.removesuffix(".") + ", and ")
            text, groundings = moved.text, [*groundings, *moved.groundings]
    captions = [caption for sentence in sentences for caption in sentence]
    nodes = tuple(sorted({node for caption in captions for node in caption.nodes}))
    return SceneCaption(text, fmean(c.score for c in captions), nodes, tuple(groundings))


def paragraph(
    composer: Composer, opening: Sequence[SceneCaption], labels: Sequence[str]
) -> SceneCaption:
    """Go on from the captions that have been said."""
    closing = _closing(composer)
    room = _SENTENCES - len(opening) - len(closing)
    further = parts(composer, room + room // 2, labels, partial(_referring_back, composer))
    named = {found.thing.name for sentence in composer.said for found in sentence.findings}
    new = (s for s in closing if not any(t.name in named for t in find_things(s.text)[:1]))
    return _written_out(
        [*([c] for c in opening), *_in_sentences(further, room), *([composer.say(s)] for s in new)]
    )
