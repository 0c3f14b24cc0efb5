"""How drafts are worded: broader words, earlier ends, who bears a thing, and clauses."""

from types import SimpleNamespace

import numpy as np
import pytest

from scenecap.models.description import SceneCaption, SceneGrounding
from scenecap.models.writer.detail import _in_sentences, _written_out
from scenecap.models.writer.gate import _misreads
from scenecap.models.writer.hedging import beginnings, broadened
from scenecap.models.writer.pretrained import encode
from scenecap.models.writer.search import Draft
from scenecap.models.writer.seeds import Seed, bearer_of


def draft(text, log_prob=-0.1):
    steps = tuple((token, log_prob) for token in encode(" " + text))
    return Draft(text, log_prob * len(steps), len(steps), steps=steps)


def witnesses(**odds):
    """Both give each noun these log-odds."""
    sight = SimpleNamespace(logits=lambda names: np.array([odds[name] for name in names]))
    return SimpleNamespace(sight=sight, answers=odds, odds=lambda names: None)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("A porcupine on a log.", "An animal on a log."),
        ("Two sparrows near a lion.", "Two birds near a lion."),
        ("A lion with green eyes.", "A lion with green eyes."),
        ("A small oboe on a table.", "A small musical instrument on a table."),
    ],
)
def test_only_a_guess_gets_a_broader_word(text, said):
    assert broadened(draft(text), witnesses(porcupine=0, sparrow=0, oboe=0, lion=2)).text == said


def test_a_noun_that_was_asked_for_stays():
    assert broadened(draft("A porcupine."), witnesses(), {"porcupine"}).text == "A porcupine."


def test_a_draft_ends_early_only_where_a_phrase_does():
    whole = draft("A man with a cup of tea sits between a dog and a cat.")
    assert [d.text for d in beginnings(whole)] == ["A man with a cup of tea.", "A man."]


def test_a_hesitant_quotation_is_a_misreading():
    assert _misreads(draft('A sign that says "Main Street".', -1.0))
    assert not _misreads(draft('A sign that says "Main Street".', -0.1))
    assert not _misreads(draft("A sign on Main Street.", -1.0))


@pytest.mark.parametrize(
    ("label", "box", "bearer"),
    [
        ("shirt", (0.3, 0.2, 0.6, 0.6), "woman"),
        ("phone", (0.4, 0.4, 0.45, 0.45), "woman"),
        ("phone", (0.8, 0.4, 0.85, 0.45), None),
        ("chair", (0.3, 0.4, 0.6, 0.9), None),
    ],
)
def test_a_person_bears_what_they_wear_and_small_things_within_their_box(label, box, bearer):
    woman = SimpleNamespace(noun="woman", label="woman", score=0.9, box=(0.3, 0.0, 0.6, 1.0))
    assert bearer_of(Seed(label, 0, box), [woman]) == bearer


def clause(text, noun):
    start = text.index(noun)
    grounding = SceneGrounding(noun, (start, start + len(noun)), (len(noun),), (0, 0, 1, 1), 0.9)
    return SceneCaption(text, 0.8, grounding.members, (grounding,))


def test_short_clauses_share_a_sentence_and_keep_their_nouns():
    clauses = [
        clause("A bus with a door.", "bus"),
        clause("The road is wet.", "road"),
        clause("The fence is tall.", "fence"),
        clause("The sky is blue and has a few clouds.", "clouds"),
    ]
    written = _written_out(_in_sentences(clauses, 4))
    assert written.text == (
        "A bus with a door. The road is wet, and the fence is tall. "
        "The sky is blue and has a few clouds."
    )
    assert all(written.text[slice(*g.span)] == g.word for g in written.groundings)
    assert len(written.groundings) == 4
    assert len(_in_sentences(clauses, 2)) == 2
