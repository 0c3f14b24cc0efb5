"""Marked sentences: the model's own samples, with their false words. All are model-labelled."""

import re

from scenecap.language.wordnet import noun_lemma
from scenecap.vlm.protocol import Part


def part_marked(sentence: dict) -> Part:
    """`about` is null for a first caption, or else a noun or a list of them."""
    about = sentence["about"] or []
    nouns = [noun_lemma(about.lower())] if isinstance(about, str) else about
    return Part(tuple(nouns), tuple(map(tuple, sentence.get("boxes", ()))))


def false_spans(sentence: dict) -> list[tuple[int, int]]:
    """Where each of its `false` phrases first stands, by character."""
    patterns = (rf"(?<!\w){re.escape(words)}(?!\w)" for words in sentence["false"] if words)
    return [found.span() for own in patterns if (found := re.search(own, sentence["text"], re.I))]
