"""The shipped model on real photos."""

import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from scenecap import Captioner, ModelError
from scenecap.graph.boxes import box_iou, enclosing_box
from scenecap.models.loading import SHIPPED
from scenecap.models.papers.model import choose_different
from scenecap.results import Caption

CUP, SPOON, ASTRONAUT = (170, 18, 412, 305), (322, 65, 425, 325), (20, 15, 365, 512)


@pytest.fixture(scope="module")
def results(captioner, astronaut, coffee):
    return captioner.caption(astronaut), captioner.caption(coffee)


def named_at(captions, box):
    return {g.word.lower() for c in captions for g in c.groundings if box_iou(g.box, box) > 0.5}


def test_it_names_and_boxes_the_subject(results):
    assert named_at(results[0].captions, ASTRONAUT) & {"woman", "man", "person", "girl"}
    assert named_at(results[1].captions, CUP) & {"cup", "coffee", "mug"}


def test_results_keep_the_contract(results):
    for result in results:
        nodes, scores = result.graph.nodes, [caption.score for caption in result.captions]
        assert len({caption.text for caption in result.captions}) == 5
        assert scores == sorted(scores, reverse=True)
        assert [node.id for node in nodes] == list(range(36))
        assert 2 <= len(result.graph.edges) <= 64
        for x1, y1, x2, y2 in (node.box for node in nodes):
            assert 0 <= x1 < x2 <= result.width
            assert 0 <= y1 < y2 <= result.height
        for caption in result.captions:
            assert caption.text[0].isupper()
            assert caption.text.endswith(".")
            assert "<" not in caption.text
            assert caption.groundings
            for grounding in caption.groundings:
                assert caption.text[slice(*grounding.span)] == grounding.word
                assert grounding.node == grounding.members[0]
                assert set(grounding.members) <= set(caption.nodes)
                assert grounding.box == enclosing_box(nodes[n].box for n in grounding.members)


def test_every_kind_of_input_gives_the_same_result(captioner, coffee, results):
    image = Image.open(coffee)
    exif, turned = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(turned, "PNG", exif=exif)
    for source in (str(coffee), coffee.read_bytes(), image, np.asarray(image), turned.getvalue()):
        result = captioner.caption(source)
        assert (result.width, result.height) == (600, 400)
        assert (result.captions, result.graph) == (results[1].captions, results[1].graph)


def test_sampling_follows_the_seed(captioner, coffee):
    first, again, other = (captioner.caption(coffee, top_k=5, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert [c.text for c in first.captions] != [c.text for c in other.captions]


def test_pointing_names_the_region(captioner, coffee):
    assert "spoon" in named_at(captioner.caption(coffee, regions=[SPOON]).captions[:1], SPOON)


def test_a_region_that_matches_nothing_gets_its_own_node(captioner, coffee):
    result = captioner.caption(coffee, regions=[(3, 200, 590, 204), CUP])
    assert len(result.graph.nodes) == 37
    assert result.graph.nodes[36].box == (3, 200, 590, 204)
    assert all(36 in caption.nodes for caption in result.captions)


def test_about_describes_what_is_there_and_refuses_what_is_not(captioner, coffee):
    result = captioner.caption(coffee, about=["The Spoon", "zebra", "forklift"])
    assert result.not_found == ("zebra", "forklift")
    assert all("spoon" in named_at([caption], SPOON) for caption in result.captions)
    assert result.captions
    assert captioner.caption(coffee, about="zebra").captions == ()


def test_a_users_label_is_found_and_said_and_then_forgotten(captioner, astronaut, results):
    assert "spacesuit" not in {node.label for node in results[0].graph.nodes}
    result = captioner.caption(astronaut, labels=["spacesuit"], about=["spacesuit"])
    assert any("spacesuit" in caption.text for caption in result.captions)
    assert captioner.caption(astronaut) == results[0]


def test_caution_trades_detail_for_safety(captioner, coffee):
    bold, careful = (captioner.caption(coffee, caution=caution) for caution in (0.05, 0.6))
    many, few = ({g.node for c in r.captions for g in c.groundings} for r in (bold, careful))
    assert len(many) > len(few) > 0
    assert all(careful.graph.nodes[node].score >= 0.6 for node in few)
    with pytest.raises(ValueError, match="between 0 and 1"):
        captioner.caption(coffee, caution=2)


def test_blank_noise_and_text_get_no_confident_caption(captioner, results):
    page = Image.new("RGB", (640, 480), "white")
    words = "Minutes of the meeting\n" + "The motion was carried.\n" * 8
    ImageDraw.Draw(page).text((30, 30), words, "black", ImageFont.load_default(36))
    noise = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)
    for image in (page, noise, *(Image.new("RGB", (640, 480), c) for c in ("white", "black"))):
        assert all(caption.score < 0.3 for caption in captioner.caption(image).captions)
    assert all(result.captions[0].score > 0.4 for result in results)


@pytest.mark.parametrize("size", [(1, 1), (4000, 3)])
def test_odd_sizes(captioner, size):
    result = captioner.caption(Image.new("RGB", size, "red"))
    assert (result.width, result.height) == size


def test_fewer_captions_rather_than_a_repeat():
    texts = ["A dog runs.", "A dog runs.", "A dog runs fast.", "Two cats sleep."]
    captions = [Caption(text, 1 - rank / 10, (), ()) for rank, text in enumerate(texts)]
    assert choose_different(captions, 5) == [captions[0], *captions[2:]]
    assert choose_different(captions, 2) == [captions[0], captions[2]]


@pytest.mark.parametrize(
    "name", ["model.safetensors", "heads.safetensors", "config.json", "heads.json"]
)
def test_a_damaged_or_newer_checkpoint_is_refused(tmp_path, name):
    path = shutil.copytree(SHIPPED / "fast", tmp_path / "model") / name
    for heads in SHIPPED.glob("heads.*"):
        shutil.copy(heads, path.parent)
    if name.endswith(".json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    else:
        data = bytearray(path.read_bytes())
        data[-999] ^= 1
        path.write_bytes(data)
    with pytest.raises(ModelError, match=f"{name}: (damaged|format 99)"):
        Captioner.from_pretrained(tmp_path / "model")


def test_a_missing_model_or_device_is_named(tmp_path):
    with pytest.raises(ModelError, match="nowhere: no such model"):
        Captioner.from_pretrained(tmp_path / "nowhere")
    with pytest.raises(ModelError, match="'abacus' is not available"):
        Captioner.from_pretrained(device="abacus")


def test_a_new_region_leaves_the_other_nodes_as_they_were(captioner, astronaut):
    nodes = captioner.graph(astronaut).graph.nodes
    *others, new = captioner.caption(astronaut, 1, regions=[(0, 250, 512, 290)]).graph.nodes
    assert [(n.label, n.box) for n in others] == [(n.label, n.box) for n in nodes]
    assert [n.score for n in others] == pytest.approx([n.score for n in nodes], abs=1e-3)
    assert new.box == pytest.approx((0, 250, 512, 290))
