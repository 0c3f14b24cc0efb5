"""One paragraph: the subject, its parts and setting, the light, and any prominent text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from statistics import fmean

from scenecap.language.people import is_person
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
_IDLE = re.compile(r"\bis lit\.|\bappears\b|\batmosphere\b")
_SUBJECT = re.compile(r"(?i)(?:(?:an?|the) )?(.+? (?:is|are) )(wearing |holding )?")
_HAS_WRITING = 2.0
_LEGIBLE = -0.2
"""The least mean log-probability of what it reads. It makes small print up."""


def _referring_back(composer: Composer, sentence: Sentence) -> Sentence:
    """With "the" for the things that have been introduced."""
    known = {(f.thing.name, f.thing.plural) for earlier in composer.said for f in earlier.findings}
    text = sentence.text[len(composer.config.opening) :].strip()
    for found in reversed(sentence.findings):
        # Another person than the one in the first sentence stays "a man".
        if (found.thing.name, False) in known and (
            not is_person(found.thing.name) or composer.graph.named_at(found.place.patches[0])
        ):
            phrase = re.escape(found.thing.phrase)
            text = re.sub(rf"(?i)\ban? (?={phrase}\b)", "the ", text, count=1)
    text = text[0].upper() + text[1:]
    things = find_things(text)
    if [thing.name for thing in things] != [found.thing.name for found in sentence.findings]:
        return sentence
    findings = (replace(f, thing=thing) for f, thing in zip(sentence.findings, things, strict=True))
    return Sentence(replace(sentence.draft, text=text), tuple(findings))


def _closing(composer: Composer) -> list[Sentence]:
    written = answers(composer.tree, ["large written word"])[0] >= _HAS_WRITING
    light, *writing = search(composer.tree, [_LIGHT, *[_WRITING] * int(written)], 16)
    light = [draft for draft in light if not _IDLE.search(draft.text)]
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


def _shared_start(first: SceneCaption, second: SceneCaption) -> int:
    """How many characters of the second only repeat the first's subject and verb."""
    a, b = _SUBJECT.match(first.text), _SUBJECT.match(second.text)
    if not (a and b and first.groundings and second.groundings and a[1].lower() == b[1].lower()):
        return 0
    if first.groundings[0].members != second.groundings[0].members:
        return 0
    return b.end() if a[2] == b[2] else b.end(1)


def _in_sentences(captions: Sequence[SceneCaption], most: int) -> list[list[SceneCaption]]:
    """Neighbours share a sentence if they are short or have one subject, or to make `most`."""
    sentences = [[caption] for caption in captions]
    while pairs := [
        (
            0
            if _shared_start(*first, *second)
            else len(f"{first[0].text} {second[0].text}".split()),
            index,
        )
        for index, (first, second) in enumerate(pairwise(sentences))
        if len(first) == len(second) == 1
    ]:
        words, index = min(pairs)
        if len(sentences) <= most and words and (words > _SHORT_PAIR or len(sentences) <= 2):
            break
        sentences[index] += sentences.pop(index + 1)
    return sentences[:most]


def _written_out(sentences: Sequence[Sequence[SceneCaption]]) -> SceneCaption:
    text, groundings = "", list[SceneGrounding]()
    for first, *joined in sentences:
        moved = first.after(text + " " * bool(text))
        text, groundings = moved.text, [*groundings, *moved.groundings]
        for clause in joined:
            cut = _shared_start(first, clause)
            rest = replace(
                clause,
                text=clause.text[cut].lower() + clause.text[cut + 1 :],
                groundings=tuple(
                    replace(g, span=(g.span[0] - cut, g.span[1] - cut))
                    for g in clause.groundings
                    if g.span[0] >= cut
                ),
            )
            if rest.groundings and not rest.groundings[0].span[0]:
                opener, *others = rest.groundings
                lowered = replace(opener, word=rest.text[slice(*opener.span)])
                rest = replace(rest, groundings=(lowered, *others))
            moved = rest.after(text.removesuffix(".") + (" and " if cut else ", and "))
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
    further = parts(composer, 2 * room, labels, partial(_referring_back, composer))
    named = {found.thing.name for sentence in composer.said for found in sentence.findings}
    new = (s for s in closing if not any(t.name in named for t in find_things(s.text)[:1]))
    return _written_out(
        [*([c] for c in opening), *_in_sentences(further, room), *([composer.say(s)] for s in new)]
    )
