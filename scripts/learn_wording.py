"""Count how FACTUAL words what the parser's rules find, and write the parser's tables.

python scripts/learn_wording.py FACTUAL_TRAIN_CSV
"""

import argparse
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

from scenecap.files.tables import save_table
from scenecap.files.text import read_text
from scenecap.language import wordnet
from scenecap.language.attachment import attach
from scenecap.language.factual import lemmatised, read_factual
from scenecap.language.grammar import NUMBERS
from scenecap.language.parser import (
    WORDING,
    Fact,
    compound_keys,
    plain_predicate,
    predicate_keys,
)
from scenecap.language.phrases import split_phrases
from scenecap.language.tokens import tokenize

Votes = dict[str, Counter[str]]

MIN_VOTES = {"compounds": 2, "pairs": 2, "attributes": 3, "predicates": 3}


def vote_on_modifiers(
    name: str, word: str, modifiers: list[str], stated: set[str], votes: dict[str, Votes]
) -> None:
    """`name` and `stated` are FACTUAL's name and attributes for the phrase headed by `word`."""
    modifiers, parts = list(modifiers), [word]
    while modifiers:
        joined = f" {name}".endswith(" " + " ".join([modifiers[-1], *parts]))
        for key in compound_keys(modifiers[-1], parts[0]):
            votes["compounds"][key]["yes" if joined else ""] += 1
        if not joined:
            break
        parts.insert(0, modifiers.pop())
    for pair in map(" ".join, pairwise(modifiers)):
        votes["pairs"][pair]["yes" if pair in stated else ""] += 1
    vote_on_attributes(modifiers, stated, votes["attributes"])


def vote_on_attributes(words: list[str], stated: set[str], votes: Votes) -> None:
    missing = [word for word in words if not any(word in s.split() for s in stated)]
    new = sorted(stated.difference(words))
    for word in words:
        if word in stated:
            votes[word][word] += 1
        elif missing == [word] and len(new) <= 1:
            votes[word][new[0] if new else ""] += 1


def vote(caption: str, facts: set[Fact], votes: dict[str, Votes]) -> None:
    phrases, ending = split_phrases(tokenize(caption))
    found = attach(phrases, ending)
    by_head = {fact[0].rpartition(" ")[2]: fact[0] for fact in sorted(facts)}
    names = [by_head.get(phrase.word) for phrase in phrases]
    for index, (name, phrase) in enumerate(zip(names, phrases, strict=True)):
        if name:
            stated = {fact[1] for fact in facts if len(fact) == 2 and fact[0] == name}
            descriptions = [word for described, word in found.descriptions if described == index]
            vote_on_modifiers(name, phrase.word, phrase.modifiers, stated - {*descriptions}, votes)
            vote_on_attributes(descriptions, stated - {*phrase.modifiers}, votes["attributes"])
    relations = sorted(fact for fact in facts if len(fact) == 3)
    for a, link, b in found.links:
        predicates = [p for s, p, o in relations if (s, o) == (names[a], names[b])]
        predicates += [f"<{p}" for s, p, o in relations if (o, s) == (names[a], names[b])]
        if len(predicates) == 1:
            for key in predicate_keys(phrases[a].word, link, phrases[b].word):
                votes["predicates"][key][predicates[0]] += 1


def is_safe(table: str, key: str, answer: str, share: float) -> bool:
    """Whether an answer should carry over from FACTUAL's fragments to whole sentences."""
    if table == "attributes" and not answer:
        # FACTUAL often omits what a thing is doing; captions that say it mean it.
        describes = "adj" in wordnet.word_classes(key) or key.endswith("ing") or key.isdigit()
        return share >= 0.8 and (key in NUMBERS or not describes)
    if table == "predicates":
        kind, link, _ = key.split("|")
        if link == "of" or answer == plain_predicate(link):
            return True
        if "photo" in answer.split():
            # "Takes a picture of" leaves no object behind, so it lends its wording to "takes".
            return False
        # Whatever the nouns, "fills" cannot always mean "is filled with".
        swaps_active = answer[0] == "<" and wordnet.verb_lemma(link) == link and " " not in link
        return share > 0.5 and bool(kind or not swaps_active)
    return True


def elect(table: str, votes: Votes) -> dict[str, str]:
    """Each key's commonest answer, where there is enough evidence for it."""
    elected = {}
    for key, counts in sorted(votes.items()):
        answer, count = counts.most_common(1)[0]
        if count >= MIN_VOTES[table] and is_safe(table, key, answer, count / counts.total()):
            elected[key] = answer
    if table == "pairs":
        return {key: answer for key, answer in elected.items() if answer}
    if table == "attributes":
        return {key: answer for key, answer in elected.items() if answer != key}
    return elected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("factual", type=Path, help="FACTUAL's train.csv")
    parser.add_argument("--out", type=Path, default=WORDING)
    arguments = parser.parse_args()
    votes: dict[str, Votes] = {table: defaultdict(Counter) for table in MIN_VOTES}
    for caption, facts in read_factual(read_text(arguments.factual)):
        vote(caption, lemmatised(facts), votes)
    save_table(arguments.out, {table: elect(table, votes[table]) for table in votes})


if __name__ == "__main__":
    main()
