"""Choosing among candidates and joining them, on made-up verdicts."""

import numpy as np
import pytest

from scenecap.captioning.description import SceneCaption, SceneGrounding, paragraph
from scenecap.captioning.evidence import Finding
from scenecap.captioning.selection import Candidate, best, later_threshold, suppress
from scenecap.captioning.verifier import KINDS, Verdict, Word, _unsupported
from scenecap.language.claims import claims_of
from scenecap.vision.localiser import Place
from scenecap.vlm.protocol import Part

NOUNS = ("man", "bottle", "table", "lamp", "bird", "puffin", "rock")
BOXES = np.array([[0.1 * index, 0, 0.1 * index + 0.1, 1] for index in range(len(NOUNS))])


def candidate(text, score=0.9, dull=0.0, salient=(), **same_box):
    (claims,) = claims_of(text)
    words = tuple(
        Word(span, score ** (1 / len(claims.words)), np.ones(7), text[slice(*span)] in salient)
        for span in claims.words
    )
    findings = tuple(
        Finding(thing, 1.0, Place((NOUNS.index(same_box.get(thing.name, thing.name)),), 1.0))
        for thing in claims.things
    )
    return Candidate(Part((text,)), Verdict(text, words, findings, (), dull))


def kept(first, *later, caution=0.35):
    return [own.verdict.text for own in suppress(later, [first], 4, BOXES, caution)]


def test_the_score_is_the_product_of_the_words():
    assert candidate("A man holds a bottle.", 0.6).score == pytest.approx(0.6)


def test_truth_comes_first_but_dullness_and_an_exact_name_count():
    vague, exact = candidate("A bird is on a rock."), candidate("A puffin is on a rock.", 0.8)
    assert best([vague, exact]) is vague
    assert best([candidate("A bird is on a rock.", dull=0.5), exact]) is exact
    salient, doubtful = (candidate(exact.verdict.text, p, salient=["puffin"]) for p in (0.8, 0.4))
    assert best([vague, salient]) is salient
    assert best([vague, doubtful]) is vague
    assert doubtful.worth() > vague.worth()


def test_a_dull_later_caption_is_left_out_unless_there_is_no_caution():
    first, dull = candidate("A man holds a bottle."), candidate("The lamp is tall.", dull=0.9)
    assert not kept(first, dull)
    assert kept(first, dull, caution=0) == [dull.verdict.text]


def test_a_salient_noun_counts_only_until_it_has_been_said():
    known = candidate("The puffin is wet.", 0.9, salient=["puffin"])
    new = candidate("The lamp is tall.", 0.85, salient=["lamp"])
    assert known.worth() > new.worth() > known.worth(["puffin"])
    assert kept(candidate("A puffin is on a rock."), known, new)[0] == new.verdict.text


def test_what_has_been_said_is_suppressed():
    again, new = candidate("The man holds the bottles.", 0.99), candidate("A lamp is on a table.")
    twice = candidate("A table has a lamp on it.", 0.8)
    assert kept(candidate("A man holds a bottle."), again, twice, new) == [new.verdict.text]


def test_a_new_thing_is_kept_in_old_words_but_not_an_old_thing_in_new_ones():
    first, lamp = candidate("A man stands at a table."), candidate("A lamp stands at the table.")
    assert kept(first, lamp) == [lamp.verdict.text]
    table = candidate("The table is dark.")
    assert not kept(table, candidate("The floor is dark and wooden.", floor="table"))
    assert kept(table, candidate("The floor is dark and wooden.", floor="rock"))


def test_one_box_does_not_get_two_names():
    other_name = candidate("The cup is tall and green.", cup="bottle")
    other_box = candidate("The cup is tall and green.", cup="lamp")
    assert not kept(candidate("A man holds a bottle."), other_name)
    assert kept(candidate("A man holds a bottle."), other_box)


def test_every_step_of_caution_raises_the_later_threshold():
    steps = np.linspace(0, 1, 11)
    thresholds = np.array([later_threshold(step) for step in steps])
    assert (np.diff(thresholds) > 0).all() and (thresholds >= steps).all()
    assert thresholds[[0, -1]].tolist() == [0, 1]


def test_neighbouring_false_words_of_one_kind_are_one_claim():
    text, said = "Five men ride on top", [(0.1, "count"), (0.9, "thing"), (0.2, "action")]
    said += [(0.3, "relation"), (0.4, "relation")]
    words = [
        Word(span, probability, np.eye(7)[KINDS.index(kind)])
        for span, (probability, kind) in zip(claims_of(text)[0].words, said, strict=True)
    ]
    found = [(own.word, own.kind) for own in _unsupported(text, words, 0.5)]
    assert found == [("Five", "count"), ("ride", "action"), ("on top", "relation")]


def test_a_paragraph_has_the_opening_once_and_keeps_its_nouns():
    def caption(text, word, node):
        span = text.index(word), text.index(word) + len(word)
        return SceneCaption(text, 0.5, (node,), (SceneGrounding(word, span, (node,), (0,) * 4, 1),))

    joined = paragraph(
        [caption("ohwx, a man", "man", 3), caption("ohwx, cups", "cups", 1)], "ohwx,"
    )
    assert (joined.text, joined.score, joined.nodes) == ("ohwx, a man. Cups", 0.25, (1, 3))
    assert [joined.text[slice(*g.span)] for g in joined.groundings] == ["man", "Cups"]
    assert [g.word for g in joined.groundings] == ["man", "Cups"]
