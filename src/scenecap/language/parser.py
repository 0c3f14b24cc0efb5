"""Caption → language graph: the objects, attributes and relations that a sentence states.

Rules find the structure. The wording follows FACTUAL, through tables that
`scripts/learn_wording.py` counts from its training split.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scenecap.files.tables import load_table
from scenecap.language import wordnet
from scenecap.language.attachment import attach, kind_of
from scenecap.language.phrases import NounPhrase, split_phrases
from scenecap.language.tokens import tokenize

WORDING = Path(__file__).parent / "data" / "wording.json.xz"

Fact = tuple[str, ...]
"""(object,), (object, attribute) or (subject, predicate, object)."""


@dataclass(frozen=True, slots=True)
class ParsedObject:
    lemma: str
    head: int
    """The index of its head word in `tokenize(text)`."""


@dataclass(frozen=True, slots=True)
class LanguageGraph:
    """Attributes and relations refer to `objects` by index."""

    objects: tuple[ParsedObject, ...]
    attributes: tuple[tuple[int, str], ...]
    relations: tuple[tuple[int, str, int], ...]

    def facts(self) -> set[Fact]:
        """The graph by name, so that two objects of one name become one."""
        names = [mention.lemma for mention in self.objects]
        return {
            *((name,) for name in names),
            *((names[index], word) for index, word in self.attributes),
            *((names[a], predicate, names[b]) for a, predicate, b in self.relations),
        }


def _look_up(table: str, keys: list[str], default: str) -> str:
    entries = load_table(WORDING)[table]
    return next((entries[key] for key in keys if key in entries), default)


def compound_keys(modifier: str, following: str) -> list[str]:
    """Keys of the table that says whether a word is part of a name, most specific first."""
    listed = wordnet.is_noun(f"{modifier} {following}")
    return [f"{modifier}|{following}", f"{modifier}|{listed}", f"|{listed}"]


def predicate_keys(subject: str, link: str, target: str) -> list[str]:
    """Keys of the table of predicates, most specific first."""
    kinds = f"{kind_of(subject)}|{link}|{kind_of(target)}"
    return [f"={subject}|{link}|{kind_of(target)}", kinds, f"|{link}|"]


def plain_predicate(link: str) -> str:
    """A link's predicate where the table has none. "<" swaps the subject and the object."""
    first, *rest = link.split()
    if link in ("of", "'s"):
        return "<have" if link == "of" else "have"
    verb = wordnet.verb_lemma(first) if rest else first
    if rest == ["by"] and verb != first:
        return f"<{verb}"
    return " ".join([verb, *rest])


def _name(phrase: NounPhrase) -> tuple[str, list[str]]:
    """A phrase's name, and the modifiers that are left as attributes."""
    name, modifiers = [phrase.word], list(phrase.modifiers)
    while modifiers and _look_up("compounds", compound_keys(modifiers[-1], name[0]), ""):
        name.insert(0, modifiers.pop())
    return " ".join(name), modifiers


def _attributes(modifiers: list[str]) -> list[str]:
    """Join a shade to its colour ("light blue") and reword the rest ("two" is "2")."""
    words: list[str] = []
    for word in modifiers:
        if words and f"{words[-1]} {word}" in load_table(WORDING)["pairs"]:
            words[-1] += f" {word}"
        else:
            words.append(word)
    return [new for word in words if (new := _look_up("attributes", [word], word))]


def parse_caption(text: str) -> LanguageGraph:
    """Any text is accepted; one without nouns gives an empty graph."""
    return parse_tokens(tokenize(text))


def parse_tokens(tokens: Sequence[str]) -> LanguageGraph:
    """As `parse_caption`, for a caption that is already tokenised."""
    phrases, ending = split_phrases(tokens)
    found = attach(phrases, ending)
    objects, attributes, relations = [], [], []
    for index, phrase in enumerate(phrases):
        name, modifiers = _name(phrase)
        modifiers += [word for described, word in found.descriptions if described == index]
        objects.append(ParsedObject(name, phrase.head))
        attributes += [(index, word) for word in _attributes(modifiers)]
    for a, link, b in found.links:
        keys = predicate_keys(phrases[a].word, link, phrases[b].word)
        predicate = _look_up("predicates", keys, plain_predicate(link))
        relations.append((b, predicate[1:], a) if predicate[0] == "<" else (a, predicate, b))
    return LanguageGraph(
        tuple(objects), tuple(dict.fromkeys(attributes)), tuple(dict.fromkeys(relations))
    )
