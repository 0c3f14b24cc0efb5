"""The notation of FACTUAL (Li et al. 2023), whose conventions the parser follows."""

import csv
import io
import re

from scenecap.language.wordnet import noun_lemma, verb_lemma


def read_factual(table: str) -> list[tuple[str, list[tuple[str, ...]]]]:
    """Each caption of a FACTUAL CSV text, with its facts.

    A fact is (object,), (object, attribute) or (subject, predicate, object).
    """
    rows = []
    for row in csv.DictReader(io.StringIO(table)):
        groups = re.findall(r"\(([^()]*)\)", row["scene_graph"].lower())
        facts = [tuple(" ".join(part.split()) for part in group.split(",")) for group in groups]
        rows.append((row["caption"], [f[::2] if f[1:2] == ("is",) else f for f in facts]))
    return rows


def lemmatised(facts: list[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """The facts with singular objects and infinitive verbs, plus one (object,) for each object."""
    result: set[tuple[str, ...]] = set()
    for subject, *rest in facts:
        if len(rest) == 2:
            verb, space, preposition = rest[0].partition(" ")
            rest = [verb_lemma(verb) + space + preposition, noun_lemma(rest[1])]
            result.add((rest[1],))
        result |= {(noun_lemma(subject),), (noun_lemma(subject), *rest)}
    return result
