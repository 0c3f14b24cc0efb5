"""The words of a caption that name something visible, and so can be given a box."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from scenecap.language import wordnet
from scenecap.language.grammar import COLOURS, closed_class, word_set
from scenecap.language.tagger import HEAD, MODIFIER, tag

QUANTIFIERS = word_set(
    "amount array assortment body bouquet bunch bundle cluster collection couple crowd dozen "
    "fleet flock gathering group half handful heap herd kind line load lot number pack pair patch "
    "piece pile portion row selection series set slice sort stack stretch team trio type variety"
)
"""Before "of", these only measure the noun that follows."""
PLACES = word_set(
    "back base bottom center centre corner edge end front left middle rear right side top"
)
"""Before "of", these only say where on the noun that follows."""
PICTURES = word_set("close-up closeup image photo photograph pic picture portrait selfie shot")

# WordNet calls these physical, or does not know them, but they have no outline.
_UNSEEN = word_set(
    "air anything area backdrop background bottom center centre daylight direction distance end "
    "everything foreground front home indoors left location middle mid-air midair nothing other "
    "nap open outdoors part place position rear right scene setting side somewhere space view way "
    "work"
)
# WordNet calls these abstract, but captions use them for things.
_SEEN = word_set(
    "belongings belt bill bunch class coin confetti electronics flock group herd letter line "
    "milkshake money number parade school slice smile spark splash subway supply text ticket "
    "traffic woods writing"
)
_SPORTS = word_set("ball baseball basketball football pool softball volleyball")
_TOWARDS = word_set("at for to toward towards into from face faces facing")
_SHOWING = word_set("framed hanging hangs holding holds painting paints")


@dataclass(frozen=True, slots=True)
class Noun:
    """Tokens `start` to `head`, both included: "tennis players", without its adjectives."""

    start: int
    head: int
    lemma: str
    plural: bool


@lru_cache(1 << 16)
def _joins(modifier: str, noun: str) -> bool:
    """Whether a modifier is part of the noun's name rather than an adjective."""
    name = f"{modifier} {noun}"
    counts = wordnet.word_classes(modifier)
    if wordnet.is_noun(name) and not wordnet.is_kind_of(name, "person"):
        if modifier in COLOURS:
            return modifier == "orange"
        # A "hot dog" is no dog, but a "young bird" is a bird.
        if modifier.endswith("ing") or not wordnet.is_kind_of(name, noun):
            return True
    if modifier in COLOURS or "noun" not in counts or "-" in modifier:
        return False
    if modifier.endswith("ing") and wordnet.verb_lemma(modifier) != modifier:
        return False
    return "adj" not in counts or counts["noun"] > 2 * counts["adj"]


def _compound_start(tokens: Sequence[str], tags: list[int], head: int) -> int:
    start = head
    while start > 0 and tags[start - 1] == MODIFIER and _joins(tokens[start - 1], tokens[start]):
        start -= 1
    return start


def _is_counted(tokens: Sequence[str], head: int) -> bool:
    """Whether a singular has an article or is measured: "a peeled orange", "a slice of orange"."""
    function_words = [word for word in tokens[max(head - 3, 0) : head] if closed_class(word)]
    return any(word == "of" or closed_class(word) == "DET" for word in function_words[-1:])


def _is_visible(tokens: Sequence[str], start: int, head: int, lemma: str) -> bool:
    word = wordnet.noun_lemma(tokens[head])
    before = [token for token in tokens[max(start - 2, 0) : start] if closed_class(token) != "DET"]
    previous = tokens[start - 1] if start else ""
    governor = before[-1] if before else ""
    following = tokens[head + 1] if head + 1 < len(tokens) else ""
    if following == "of" and (word in QUANTIFIERS or (word in PLACES and start == head)):
        return False
    if word in PICTURES:
        on_wall = following == "on" and wordnet.verb_lemma(governor) not in ("take", "for")
        return on_wall or governor == "with" or not _SHOWING.isdisjoint((governor, following))
    if word in COLOURS:
        return word == "orange" and (tokens[head] != word or _is_counted(tokens, head))
    if word == "camera":
        return governor not in _TOWARDS or start < head
    if word in ("top", "back") and start == head:
        return previous != "the" and closed_class(previous) != "PREP"
    if tokens[head] in _SPORTS and start == head:
        return wordnet.verb_lemma(previous) != "play" and before != ["game", "of"]
    if word in _UNSEEN or not word[0].isalpha():
        return False
    unknown = not wordnet.word_classes(word)
    return word in _SEEN or unknown or wordnet.is_physical(lemma) or wordnet.is_physical(word)


def may_be_visible(noun: str) -> bool:
    """False of words for the picture itself and for places within it, such as "background"."""
    return wordnet.noun_lemma(noun) not in _UNSEEN | PICTURES | PLACES | {"camera"}


def is_plural(name: str) -> bool:
    """Whether it names several things: true of "people", false of "jeans"."""
    collective = name.rpartition(" ")[2] in ("people", "cattle", "police")
    return collective or wordnet.noun_lemma(name) != name


def find_nouns(tokens: Sequence[str]) -> list[Noun]:
    """The visible nouns among lower-case tokens without punctuation, in order."""
    tags = tag(tokens)
    nouns = []
    for head, word in enumerate(tokens):
        if tags[head] != HEAD or not word:
            continue
        start = _compound_start(tokens, tags, head)
        name = " ".join(tokens[start : head + 1])
        lemma = wordnet.noun_lemma(name)
        if _is_visible(tokens, start, head, lemma):
            nouns.append(Noun(start, head, lemma, is_plural(name)))
    return nouns
