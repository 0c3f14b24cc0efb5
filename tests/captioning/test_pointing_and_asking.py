"""The default model, given boxes and nouns."""

from PIL import Image

from tests.captioning.boxes import ASTRONAUT, CUP, SPOON, assert_grounded, named_at


def test_the_users_box_is_the_box(writer, coffee):
    result = writer.caption(coffee, 2, regions=[SPOON])
    assert_grounded(result)
    assert ("spoon", SPOON) in {(g.word, g.box) for g in result.captions[0].groundings}


def test_two_boxes_are_both_described_or_said_not_to_be(writer, coffee):
    result = writer.caption(coffee, regions=[CUP, SPOON])
    boxes = {g.box for caption in result.captions for g in caption.groundings}
    assert {CUP, SPOON} <= boxes and not result.unanswered
    strict = writer.caption(coffee, 1, regions=[CUP], about=["saucer"], caution=1)
    assert (strict.captions, strict.unanswered) == ((), ("region 1", "saucer"))


def test_a_box_with_nothing_in_it_says_so(writer, coffee):
    photo = Image.new("RGB", (1200, 400), "white")
    photo.paste(Image.open(coffee))
    result = writer.caption(photo, regions=[(850, 100, 1050, 300)])
    assert (result.captions, result.unanswered) == ((), ("region 1",))


def test_asking_says_the_noun_on_its_box(writer, astronaut):
    result = writer.caption(astronaut, 2, about=["astronaut"])
    assert result.captions
    assert all("astronaut" in named_at([caption], ASTRONAUT) for caption in result.captions)


def test_what_is_absent_or_accuses_is_not_found(writer, astronaut):
    asked = ("boy", "thief", "dog", "piano")
    result = writer.caption(astronaut, about=asked)
    assert (result.not_found, result.captions) == (asked, ())


def test_an_attribute_has_to_hold_and_asking_agrees_with_checking(writer, coffee):
    result = writer.caption(coffee, 1, about=["red saucer", "green cup"])
    assert result.not_found == ("green cup",)
    assert "red saucer" in result.captions[0].text
    checked = writer.ground(coffee, ["There is a red saucer.", "There is a green cup."]).captions
    assert [bool(caption.unsupported) for caption in checked] == [False, True]
