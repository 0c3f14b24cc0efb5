"""The shipped writer on real photos."""

import json
import os
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from scenecap import Captioner, ModelError
from scenecap.graph.boxes import box_iou, enclosing_box, scale_box
from scenecap.language.people import gender
from scenecap.language.things import find_things
from scenecap.models.writer.adding import _is_guess, adds
from scenecap.models.writer.asides import on_side
from scenecap.models.writer.composing import Composer
from scenecap.models.writer.confirming import chances, confirmed
from scenecap.models.writer.fuller_names import with_fuller_names
from scenecap.models.writer.gate import Sentence
from scenecap.models.writer.going_on import _referring_back
from scenecap.models.writer.parts import Part, _is_landmark, _may_do, _placed, options
from scenecap.models.writer.people import people_by_side
from scenecap.models.writer.placing import box_of
from scenecap.models.writer.pretrained import TRUNK, about, encode
from scenecap.models.writer.search import Draft
from scenecap.models.writer.seeds import Seed
from scenecap.models.writer.sub_graphs import SubGraph
from scenecap.models.writer.torch_runtime import TorchWriter, Turn
from scenecap.models.writer.tree import ROOT, STOCK, Branches, Manner, Tree
from scenecap.models.writer.witness import count_chance, namings

CUP, SPOON, ASTRONAUT = (170, 18, 412, 305), (322, 65, 425, 325), (20, 15, 365, 512)


@pytest.fixture(scope="module")
def writer():
    return Captioner.from_pretrained(device="cpu")


@pytest.fixture(scope="module")
def results(writer, astronaut, coffee):
    return writer.caption(astronaut), writer.caption(coffee)


def named_at(captions, box):
    return {g.word.lower() for c in captions for g in c.groundings if box_iou(g.box, box) > 0.5}


def assert_grounded(result):
    for caption in result.captions:
        for grounding in caption.groundings:
            assert caption.text[slice(*grounding.span)] == grounding.word
            assert set(grounding.members) <= set(caption.nodes)
            boxes = (result.graph.nodes[node].box for node in grounding.members)
            assert grounding.box == enclosing_box(boxes)
        things = {thing.span for thing in find_things(caption.text) if not thing.scenery}
        assert things <= {grounding.span for grounding in caption.groundings}


def test_the_first_caption_names_and_boxes_the_subject(results):
    assert named_at(results[0].captions[:1], ASTRONAUT) & {"woman", "astronaut"}
    assert named_at(results[1].captions[:1], CUP) & {"cup", "mug"}


def test_every_thing_is_boxed_and_every_later_caption_adds_one(results):
    for result in results:
        assert_grounded(result)
        scores = [caption.score for caption in result.captions]
        assert scores == sorted(scores, reverse=True)
        assert len(scores) > 1
        assert all(
            set(later.nodes) - set(result.captions[0].nodes) for later in result.captions[1:]
        )


def test_a_warm_start_imports_nothing_that_only_converting_needs(writer, scenecap, coffee):
    done = scenecap("caption", coffee, "-n", 1, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"onnxruntime", "onnx", "transformers"} == {"onnxruntime"}


def test_the_astronaut_is_never_a_man(results):
    assert "male" not in {gender(g.word.lower()) for c in results[0].captions for g in c.groundings}


def test_asking_again_gives_the_same_and_fewer_gives_the_same_first(writer, coffee, results):
    writer.caption(coffee, about=["spoon"])
    assert writer.caption(coffee) == results[1]
    assert writer.caption(coffee, 1).captions == results[1].captions[:1]


@pytest.mark.parametrize("kind", ["noise", (255, 255, 255), (0, 0, 0), (200, 0, 0)])
def test_no_confident_caption_of_nothing(writer, kind):
    noise = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    result = writer.caption(noise if kind == "noise" else np.full_like(noise, kind))
    assert all(caption.score < 0.3 for caption in result.captions)


def test_the_users_box_is_the_box(writer, coffee):
    result = writer.caption(coffee, 2, regions=[SPOON])
    assert_grounded(result)
    assert ("spoon", SPOON) in {(g.word, g.box) for g in result.captions[0].groundings}


def test_a_box_is_named_after_what_is_in_it(writer, coffee):
    tree = writer.family.tree(writer.see(coffee))
    cup, spoon = (scale_box(box, 1 / 600, 1 / 400) for box in (CUP, SPOON))
    asked = [("coffee cup", cup), ("spoon", spoon), ("spoon", cup), ("fire hydrant", cup)]
    together = namings(tree, asked)
    assert together[1] > together[2] and together[0] > together[3] + 5
    assert together == pytest.approx([namings(tree, [one])[0] for one in asked], abs=0.5)


def test_the_writer_counts_one_cup(writer, coffee):
    tree = writer.family.tree(writer.see(coffee))
    assert count_chance(tree, "cups", 1) > 0.5 > count_chance(tree, "cups", 2)


def test_a_users_label_is_confirmed_first_but_only_if_it_is_there(writer, coffee):
    seen = writer.see(coffee)
    photo = writer.family.tree(seen), writer.family.evidence(seen)
    box = scale_box(CUP, 1 / 600, 1 / 400)
    cup, drink, zebra = (Seed(label, 0, box, 0.2) for label in ("cup", "beverage", "zebra"))
    (sure,) = confirmed(*photo, [zebra, drink, cup])
    assert replace(sure, chance=0) == cup and sure.chance > 0.9
    favoured = confirmed(*photo, [zebra, drink, cup], ["beverage", "zebra"])
    assert [replace(seed, chance=0) for seed in favoured] == [drink, cup]


def test_a_node_alone_does_not_put_a_person_in_the_photo(writer, coffee):
    seen = writer.see(coffee)
    photo = writer.family.tree(seen), writer.family.evidence(seen)
    person = Seed("person", 0, scale_box(CUP, 1 / 600, 1 / 400), 0.9)
    assert chances(*photo, [person]) < 0.3
    assert confirmed(*photo, [person]) == []


def composer_of(writer, path):
    seen, family = writer.see(path), writer.family
    return Composer(family.tree(seen), family.evidence(seen), family.config)


def sentence_of(composer, text):
    return Sentence(Draft(text, -1.0, 8), tuple(composer.evidence.check(text)))


def seed_of(composer, noun):
    (found,) = composer.evidence.check(f"a {noun}")
    box = box_of(composer.evidence.sight, found)
    return Seed(noun, found.place.patches[0], box, found.score, chance=0.9)


def test_a_sure_thing_can_be_said_by_its_side_but_not_by_another(writer, astronaut):
    composer = composer_of(writer, astronaut)
    flag = seed_of(composer, "flag")
    (drafts,) = composer.drafts([_placed(composer, flag)], 0)
    said = next(options(composer, Part(flag, None, placed=drafts))).text
    assert said.startswith("On the left, there is") and "flag" in said
    assert not [*options(composer, Part(replace(flag, box=(0.8, 0, 1, 1)), None, placed=drafts))]


def test_one_of_two_people_is_told_by_side_and_clothes(writer, two_people):
    result = writer.caption(two_people)
    assert_grounded(result)
    (left,) = (caption for caption in result.captions if caption.text.startswith("On the left"))
    assert "man is wearing a black" in left.text
    assert [grounding.box[2] < 512 for grounding in left.groundings] == [True, True]


def may_be_said_of_the_man(composer, worn):
    (man,) = (s for s in people_by_side(composer.evidence, composer.graph) if s.side == "left")
    draft = Draft(f"On the left, a man is wearing {worn}.", -1, 8)
    return bool([*options(composer, Part(man, None, [draft]))])


@pytest.mark.parametrize(
    ("worn", "said"),
    [
        ("a black coat", True),
        ("an orange suit", False),
        ("a coat", False),
        ("a black tripod", False),
    ],
)
def test_it_takes_the_true_colour_of_their_own_clothes(writer, two_people, worn, said):
    composer = composer_of(writer, two_people)
    composer.say(sentence_of(composer, "A woman."))
    assert may_be_said_of_the_man(composer, worn) == said


def test_the_same_clothes_are_not_told_of_each(writer, two_people):
    composer = composer_of(writer, two_people)
    composer.said.append(sentence_of(composer, "A woman is wearing a black coat."))
    assert not may_be_said_of_the_man(composer, "a black coat")


def test_a_fuller_name_has_to_be_true_and_to_say_more(writer, coffee):
    composer = composer_of(writer, coffee)
    seeds = [seed_of(composer, noun) for noun in ("cup", "table", "spoon")]
    names = (
        [seed.label for seed in with_fuller_names(composer.evidence, seeds, said)]
        for said in ([], ["coffee"])
    )
    (cup, table, spoon), (after_coffee, *_) = names
    assert (cup, spoon, after_coffee) == ("coffee cup", "spoon", "cup")
    assert table in ("table", "dining table")


def test_a_thing_is_placed_beside_only_a_sure_neighbour(writer, astronaut):
    composer = composer_of(writer, astronaut)
    composer.say(sentence_of(composer, "A woman."))
    flag, woman = seed_of(composer, "flag"), seed_of(composer, "woman")

    def is_landmark(noun, box):
        return _is_landmark(composer, flag, SubGraph(("flag", noun), (flag.box, box)))

    assert is_landmark("woman", (0.15, 0, 0.7, 1))
    assert not is_landmark("zebra", woman.box) and not is_landmark("woman", (0, 0, 1, 1))
    for place, said in (("behind", True), ("near", False)):
        beside = [Draft(f"A flag is {place} a woman.", -1, 8)]
        assert bool([*options(composer, Part(flag, None, beside=beside))]) == said


def test_a_part_is_not_put_in_a_place_that_the_witnesses_doubt(writer, coffee):
    composer = composer_of(writer, coffee)
    cup = seed_of(composer, "cup")
    assert adds(composer, sentence_of(composer, "A cup is on a saucer."), cup)
    (_, forest) = sentence_of(composer, "A cup is in a forest.").findings
    assert _is_guess(composer, forest, cup)


def test_the_untuned_model_refutes_what_a_person_does_with_a_thing(writer, astronaut):
    composer = composer_of(writer, astronaut)
    texts = "A woman is posing with a helmet.", "A woman is eating a flag."
    assert [_may_do(composer, sentence_of(composer, text)) for text in texts] == [True, False]


def test_a_box_with_nothing_in_it_says_so(writer, coffee, caplog):
    photo = Image.new("RGB", (1200, 400), "white")
    photo.paste(Image.open(coffee))
    assert not writer.caption(photo, regions=[(850, 100, 1050, 300)]).captions
    assert "nothing recognisable" in caplog.text


@pytest.mark.parametrize("caution", [0.7, 0.95, 1.0])
def test_caution_gives_whole_sentences_or_none(writer, coffee, caution):
    whole, pointed = (writer.caption(coffee, 2, regions=r, caution=caution) for r in (None, [CUP]))
    for caption in (*whole.captions, *pointed.captions):
        assert caption.text.endswith(".")
        assert caption.text[:-1].split()[-1] not in ("a", "the", "and", "with", "of")
    assert all(named_at([caption], CUP) & {"cup", "mug", "coffee"} for caption in pointed.captions)
    assert caution < 1 or not whole.captions


def test_asking_says_the_noun_on_its_box(writer, astronaut):
    result = writer.caption(astronaut, 2, about=["astronaut"])
    assert result.captions
    assert all("astronaut" in named_at([caption], ASTRONAUT) for caption in result.captions)


def test_kinds_of_person_need_their_own_evidence(writer, astronaut):
    asked = ("boy", "surgeon", "thief", "dog")
    result = writer.caption(astronaut, about=asked)
    assert (result.not_found, result.captions) == (asked, ())


def test_an_attribute_has_to_hold(writer, coffee):
    result = writer.caption(coffee, 1, about=["red saucer", "green cup"])
    assert result.not_found == ("green cup",)
    assert "red saucer" in result.captions[0].text


def test_a_side_is_told_only_of_a_thing_whose_box_is_there(writer, astronaut):
    composer = composer_of(writer, astronaut)
    for side, true in (("left", True), ("right", False)):
        drafts = [Draft(f"On the {side}, there is a flag.", -1, 8)]
        assert bool(on_side(composer, side, drafts, ())) == true


def test_a_paragraph_says_the_person_only_of_the_same_one(writer, two_people):
    composer, text = composer_of(writer, two_people), "A person is standing."
    left, right = (
        Sentence(Draft(text, -1.0, 8), tuple(composer.evidence.check(text, within=half)))
        for half in ((0, 0, 0.5, 1), (0.5, 0, 1, 1))
    )
    composer.graph.node_for(right.findings[0].place.patches[0], "person", 0.9)
    composer.say(left)
    assert _referring_back(composer, left).text == "The person is standing."
    assert _referring_back(composer, right).text == text


def test_detail_is_one_paragraph_with_its_nouns_boxed(writer, astronaut):
    result = writer.caption(astronaut, detail=True, prefix="ohwx, ")
    (caption,) = result.captions
    sentences = caption.text.removeprefix("ohwx, ").split(". ")
    assert sentences[-1].startswith("In the background") and "flag" in sentences[-1]
    # It is neither worn nor on anything that can be seen.
    assert "helmet" in {grounding.word for grounding in caption.groundings}
    assert not re.search(r"helmet is|wearing[^.]* helmet", caption.text)
    assert 3 <= len(set(sentences)) == len(sentences) <= 6
    assert all(caption.text[slice(*g.span)] == g.word for g in caption.groundings)
    assert len({grounding.node for grounding in caption.groundings}) >= 3


@pytest.mark.parametrize("model", ["writer", "captioner"])
def test_grounding_a_given_caption(request, model, coffee):
    (caption,) = request.getfixturevalue(model).ground(coffee, "A cup and a parrot.").captions
    assert [(noun.word, noun.span) for noun in caption.unsupported] == [("parrot", (12, 18))]
    assert named_at([caption], CUP) == {"cup"}


def test_sampling_follows_the_seed(writer, coffee):
    first, again, other = (writer.caption(coffee, 1, top_k=20, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first.captions != other.captions


def test_a_graph_without_its_photo_is_fasts_to_describe(writer, captioner, coffee):
    record = captioner.graph(coffee).to_dict()
    assert writer.caption_graph(record) == captioner.caption_graph(record)
    assert writer.caption_graph(writer.graph(coffee)).captions


def test_a_photo_that_fast_saw_is_refused(writer, captioner, coffee):
    with pytest.raises(ModelError, match="seen by another model"):
        writer.caption(captioner.see(coffee))


def test_a_saved_copy_says_the_same(writer, coffee, results, tmp_path):
    writer.save_pretrained(tmp_path)
    assert Captioner.from_pretrained(tmp_path, device="cpu").caption(coffee) == results[1]


def test_two_photos_at_once_come_in_order_and_as_they_would_alone(
    scenecap, astronaut, coffee, results, tmp_path
):
    for number, photo in enumerate([astronaut, coffee, coffee, astronaut]):
        (tmp_path / f"{number}.jpg").write_bytes(photo.read_bytes())
    (tmp_path / "2b.jpg").write_text("no photo")
    out, two_cores = tmp_path / "out.jsonl", os.environ | {"OMP_NUM_THREADS": "2"}
    done = scenecap("caption", tmp_path, "--device", "cpu", "--out", out, env=two_cores)
    assert done.returncode == 1 and "2b.jpg" in done.stderr
    records = [json.loads(line) for line in out.read_text().splitlines()]
    said = [[c["text"] for c in record["captions"]] for record in records if "error" not in record]
    assert said == [[c.text for c in results[index].captions] for index in (0, 1, 1, 0)]


@pytest.fixture(scope="module")
def exact(writer):
    return TorchWriter(writer.family.adapter, "cpu")


def test_photos_in_one_pytorch_batch_do_not_change_one_another(writer, exact, astronaut, coffee):
    first, second = (writer.see(path).image_tokens.float().numpy() for path in (astronaut, coffee))
    tree, fresh = Tree.of(exact, first), Branches()
    tree.prompted(about(["flag"]), Manner(1.0, ((0.0, 0.0, 0.2, 0.8),)))
    fresh.add(ROOT, encode(TRUNK), STOCK)
    turns = [
        Turn(tree.past, tree.branches.growth(), [2, 9]),
        Turn(None, fresh.growth(), [tree.trunk], second),
    ]
    for turn, (log_probs, past) in zip(turns, exact.read_all(turns), strict=True):
        alone, own_past = exact.read(*turn)
        assert np.allclose(log_probs, alone, atol=1e-2)
        assert np.allclose(past, own_past, atol=1e-2)


def test_pytorch_agrees_with_the_int8_graphs(writer, exact, coffee):
    ours, theirs = writer.see(coffee).image_tokens.float(), exact(writer.read(coffee).image).float()
    assert ((ours * theirs).sum(1) / ours.norm(dim=1) / theirs.norm(dim=1)).mean() > 0.99
    likely = []
    for model in (writer.family.runtime[1], exact):
        tree, manner = Tree.of(model, ours.numpy()), Manner(1.0, ((0.5, 0.2, 0.7, 0.8),))
        tip = tree.prompted(about(["spoon"]), manner)
        likely.append(np.exp(tree.read([tip, *tree.branches.add(tip, [330, 21294], manner)])))
    assert np.abs(likely[0] - likely[1]).sum(1).max() / 2 < 0.15


def test_a_fine_tune_learns_and_writes_the_opening(scenecap, tiny_data, coffee, tmp_path):
    texts = ["a woman in an orange suit", "a cup on a saucer"]
    rows = [f'{number}.jpg,"ohwx style, {texts[number % 2]}"' for number in range(8)]
    (tmp_path / "captions.csv").write_text("\n".join(["file,caption", *rows]))
    (tmp_path / "quick.toml").write_text('extends = "writer"\n[training]\nbatch = 1\nepochs = 1')
    arguments = "--images", tiny_data / "images", "--preset", tmp_path / "quick.toml"
    done = scenecap(
        "train",
        tmp_path / "captions.csv",
        *arguments,
        "--from",
        "default",
        "--out",
        tmp_path / "own",
    )
    assert done.returncode == 0, done.stderr
    own = Captioner.from_pretrained(tmp_path / "own", device="cpu")
    result, (paragraph,) = own.caption(coffee, 2), own.caption(coffee, detail=True).captions
    assert paragraph.text.rfind("ohwx") == 0
    assert all(caption.text.startswith("ohwx style, ") for caption in result.captions)
    # The default opens with a capital, and goes on to the spoon.
    assert re.fullmatch(r"ohwx style, a cup( of coffee)? on a saucer\.?", result.captions[0].text)
