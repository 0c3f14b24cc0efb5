"""Captioning a graph that a user has written or edited."""

import copy
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecap import DataError, RegionError
from scenecap.graph.records import parse_graph
from scenecap.outputs.graph_files import read_graphs

RECORD = {
    "width": 640,
    "height": 480,
    "graph": {
        "nodes": [
            {"id": 70, "label": "A Woman", "box": [200, 40, 380, 330], "attributes": ["young"]},
            {"id": 3, "label": "horse", "box": [100, 150, 520, 460], "score": 0.9},
        ],
        "edges": [{"subject": 70, "predicate": "riding", "object": 3}],
    },
}


def edited(part, **changes):
    record = copy.deepcopy(RECORD)
    (record["graph"][part][0] if part else record).update(changes)
    return record


def test_captions_keep_the_users_labels_ids_and_boxes(captioner):
    result = captioner.caption_graph(RECORD)
    groundings = [g for caption in result.captions for g in caption.groundings]
    boxes = {(g.node, g.box) for g in groundings}
    assert boxes == {(70, (200, 40, 380, 330)), (3, (100, 150, 520, 460))}
    words = {g.word.lower() for g in groundings}
    assert {"woman", "horse"} <= words
    assert not words & {"man", "boy", "cowboy"}
    assert [node.label for node in result.graph.nodes] == ["woman", "horse"]
    assert captioner.caption_graph(result) == result


def test_a_relabelled_node_of_a_real_photo_is_said(captioner, coffee):
    result = captioner.graph(coffee)
    assert (result.captions, result.graph) == ((), captioner.caption(coffee, n=1).graph)
    record = result.to_dict()
    record["graph"]["nodes"][0].update(label="cat", score=1)
    said = [g for c in captioner.caption_graph(record).captions for g in c.groundings]
    assert "cat" in {g.word.lower() for g in said if g.node == 0}


def test_pointing_and_asking_in_a_graph(captioner):
    result = captioner.caption_graph(RECORD, 1, regions=[(99, 150, 500, 460)], about=["zebra"])
    assert 3 in result.captions[0].nodes
    assert result.not_found == ("zebra",)
    with pytest.raises(RegionError, match="matches no node"):
        captioner.caption_graph(RECORD, regions=[(0, 0, 9, 9)])
    assert captioner.caption_graph(edited(None, graph={"nodes": []})).captions == ()


@pytest.mark.parametrize(
    ("record", "notice"),
    [
        (edited("edges", predicate="outwitting"), "ignoring the predicates ['outwitting']"),
        (edited("nodes", attributes=["mauvish"]), "ignoring the attributes ['mauvish']"),
        (edited("nodes", atributes=[]), "unknown fields ['atributes']"),
        (edited("edges", object=9), "edges of missing nodes [9]"),
    ],
)
def test_what_the_model_cannot_use_gets_a_notice(captioner, caplog, record, notice):
    assert captioner.caption_graph(record, n=1).captions
    assert notice in caplog.text


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (edited("nodes", id=3), r"nodes\[1\]: another node has the id 3"),
        (edited("nodes", box=[200, 40, 100, 330]), r"nodes\[0\]: .*inverted"),
        (edited("nodes", box=[200, 40, 900, 330]), "outside the 640 × 480"),
        (edited("nodes", box="1234"), "'box' is '1234', but .* list"),
        (edited("nodes", score=90), "'score' is 90, but .* equal to 1"),
        (edited("nodes", attributes="red"), "'attributes' is 'red', but .* list"),
        (edited("nodes", id=True), r"nodes\[0\]: 'id' is True"),
        (edited("nodes", label=" "), r"nodes\[0\]: ' ' is not a word"),
        (edited(None, width=0), "'width' is 0"),
        (edited(None, graph={"nodes": ["dog"]}), r"nodes\[0\]: it is 'dog'"),
        (edited(None, graph={"nodes": RECORD["graph"]["nodes"] * 101}), "has 202 nodes"),
        (edited("edges", subject="woman"), r"edges\[0\]: 'subject' is 'woman'"),
        (edited(None, format_version=2), "newer scenecap"),
        ({"graph": RECORD["graph"]}, "no 'width' field"),
        ({"path": "a.jpg", "error": "empty"}, "its photo failed"),
    ],
)
def test_a_malformed_graph_is_refused_at_its_fault(record, cause):
    with pytest.raises(DataError, match=cause):
        parse_graph(record)


def test_a_graph_survives_other_tools_and_odd_file_names():
    record = edited("nodes", id=70.0) | {"width": 640.0, "path": "caf\udce9.jpg"}
    assert parse_graph(record) == replace(parse_graph(RECORD), path="caf\udce9.jpg")


FIELDS = [(None, name) for name in ("path", "width", "height", "graph")]
FIELDS += [("nodes", name) for name in ("id", "label", "box", "score", "attributes")]
FIELDS += [("edges", name) for name in ("subject", "predicate", "object", "score")]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.just("nodes"), inner),
    max_leaves=5,
)


@given(st.sampled_from(FIELDS), JSON)
def test_any_edit_is_refused_or_reads_back_the_same(field, value):
    try:
        graph = parse_graph(edited(field[0], **{field[1]: value}), "x.json")
    except DataError as error:
        assert str(error).startswith("x.json")
    else:
        assert parse_graph(graph.to_dict()) == graph


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_graph_files_as_editors_save_them(tmp_path, encoding):
    file, one = tmp_path / "g.json", json.dumps(RECORD, indent=2).replace("\n", "\r\n")
    for text in (f"{one}\n{one}\n", f"[{one}, {one}]"):
        file.write_bytes(text.encode(encoding))
        assert [graph for _, graph in read_graphs(str(file))] == [parse_graph(RECORD)] * 2
