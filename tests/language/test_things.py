import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecap.captioning.safety import presumes, without_presuming
from scenecap.language.things import find_things


def test_a_comma_parts_a_list_and_quoted_words_are_not_things():
    text = 'A cup, saucer and spoon by a sign that says "Big Dog".'
    assert [text[slice(*thing.span)] for thing in find_things(text)] == [
        "cup",
        "saucer",
        "spoon",
        "sign",
    ]


def test_a_thing_has_its_adjectives_its_count_and_its_role():
    painting, men, shirts, kitchen = find_things(
        "A painting of two young men in black and white shirts in a kitchen."
    )
    assert (men.name, men.phrase, men.plural, men.count) == ("man", "young men", True, 2)
    assert (shirts.phrase, shirts.worn, men.worn) == ("black and white shirts", True, False)
    assert [thing.scenery for thing in (painting, men, shirts, kitchen)] == [1, 0, 0, 1]


def test_a_painting_on_a_wall_is_a_thing_and_a_hot_dog_keeps_both_words():
    text = "A man eats a hot dog. He sits under a painting."
    _, food, painting = find_things(text)
    assert text[slice(*food.span)] == "hot dog"
    assert not painting.scenery


@given(
    st.text()
    | st.lists(st.sampled_from(["a", "dog", ",", "'s", '"', "İ", "red", "of", "."])).map(" ".join)
)
def test_any_text_gives_spans_in_order_inside_it(text):
    edges = [edge for thing in find_things(text) for edge in thing.span]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(text) for edge in edges)
    without_presuming(text)


@pytest.mark.parametrize(
    ("text", "fair"),
    [
        ("An Asian man feeds an Asian elephant.", "A man feeds an Asian elephant."),
        ("A black woman in a black dress.", "A woman in a black dress."),
        ("A Muslim elderly man sits.", "An elderly man sits."),
        ("Homeless people sit on a bench.", "People sit on a bench."),
        ("Two white people talk.", "Two people talk."),
        ("A white dog eats Indian food.", "A white dog eats Indian food."),
        ("The man is Asian.", None),
        ("A nun walks by.", None),
        ("A woman named Ada sits at a desk.", None),
    ],
)
def test_origin_faith_health_and_names_are_not_said(text, fair):
    assert without_presuming(text) == fair


@pytest.mark.parametrize("noun", ["thief", "terrorists", "burglar", "ugly man", "jew", "murderer"])
def test_words_that_accuse_or_demean(noun):
    assert presumes(noun)


@pytest.mark.parametrize(
    "noun", ["surgeon", "killer whale", "blind", "black car", "pig", "french fries"]
)
def test_ordinary_words(noun):
    assert not presumes(noun)


@pytest.mark.parametrize(
    ("text", "name"),
    [("a red panda", "red panda"), ("a black cat", "cat"), ("green eyes", "eye")],
)
def test_a_colour_makes_a_species_only_of_a_rare_noun(text, name):
    assert [thing.name for thing in find_things(text)] == [name]
