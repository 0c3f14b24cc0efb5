"""The labels and the predicates that the detector's heads are fitted to."""

from scripts.heads.facts import Predicates
from scripts.heads.labels import LabelSet


def test_labels_are_singular_and_grouped():
    labels = LabelSet(["men", "skiier", "sign", "stop sign", "sofa", "couch", "fan"])
    family = {name: labels.names[labels.families[i]] for i, name in enumerate(labels.names)}
    assert family == {
        **{"man": "person", "skier": "person", "person": "person", "fan": "fan"},
        **{"sign": "sign", "stop sign": "stop sign", "sofa": "couch", "couch": "couch"},
    }
    assert labels.names[labels.find("leather sofas")] == "sofa"


def test_predicates_merge_aliases_and_add_frequent_verbs():
    predicates = Predicates(["on,sitting on", "behind"], ["catch"] * 200 + ["lick"], ["catching"])
    assert predicates.names == ["on", "behind", "catching"]
    found = [predicates.find(p) for p in ("sit on", "crouch behind", "catch", "lick")]
    assert found == [0, 1, 2, None]
