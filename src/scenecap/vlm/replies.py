"""A chat model's reply as plain lines: no thinking, Markdown, labels or talk to the user."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from markdown_it import MarkdownIt

from scenecap.graph.user_input import LONGEST_CAPTION
from scenecap.vlm.protocol import NO_SENTENCE, REFUSED, NoAnswerError

_MARKDOWN = MarkdownIt("commonmark").enable("table")
# A chat template may have opened the tag itself, so that the reply only closes it.
_THINKING = re.compile(r"(?is)\A.*</think(?:ing)?>|<think(?:ing)?>.*")
_TAG = re.compile(r"</?\|?\w+\|?/?>")
_NUMBER = re.compile(r"\(?(\d{1,3})[.):] +")
_LABEL = re.compile(r"(?!An? )(?:[\w()/-]+ ){0,3}[\w()/-]+(?<!reads)(?<!says): +(?=\S+ \S+ \S)")
_MARK = re.compile(r"(?i) ?\((?:marked|mark|box) [\d, ]+\)")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”')
_SENTENCE = re.compile(
    r"""(?:"[^"]*[^".!?]"|"[^"]*"(?! [A-Z])|“[^”]*”(?! [A-Z])|.)+?"""
    r"""(?:(?<!\b[A-Z])(?<!\b(?:Mr|Dr|St|Mt))[.!?]+["”)]?(?= [^a-z])|$)"""
)
_REFUSAL = re.compile(
    r"(?i)^(?:sorry|unfortunately|unable to|no (?:image|photo|picture) )|\bas an ai\b"
    r"|\bI(?:['’]m| am) (?:sorry|afraid|unable|not able)"
    r"|\bI (?:can['’]?t|cannot|won['’]t|will not|apologi[sz]e|must decline|do(?:n['’]t| not) see)"
)
_NAMING = re.compile(r"(?i)\b(?:identif|recogni[sz]|who\b)")
_TALK = re.compile(
    r"(?i)(?:sure|certainly|of course|okay)[,.!]|(?:let me|I hope|would you|feel free|if you)\b"
    r"|here(?:['’]s| is| are)\b.*\b(?:caption|sentence|description)"
    r"|.*\b(?:red (?:marks?|outlines?)|(?:marked|box) (?:as )?\d)\b"
)


class Line(NamedTuple):
    text: str
    number: int | None = None
    """The line's number, if it is in a numbered list."""


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _plain(reply: str) -> Iterator[Line]:
    """Each line of Markdown that is no heading, or each string of JSON."""
    with suppress(ValueError, RecursionError):
        reply = "\n\n".join(_strings(json.loads(reply)))
    tokens, number = _MARKDOWN.parse(reply), None
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "fence":
            yield from _plain(token.content)
        elif token.type == "code_block":
            yield from map(Line, token.content.splitlines())
        elif token.type == "list_item_open" and token.info:
            number = int(token.info)
        elif token.type == "ordered_list_close":
            number = None
        elif token.children and before and before.tag not in ("th", *(f"h{n}" for n in "123456")):
            kept = (own for own in token.children if own.type not in ("image", "html_inline"))
            text = "".join("\n" if own.type.endswith("break") else own.content for own in kept)
            yield from (Line(line, number) for line in text.splitlines())


def _split(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE.findall(text)]


def _refuses(text: str) -> bool:
    return bool(_REFUSAL.search(_QUOTED.sub("", text)))


def read_reply(reply: str) -> list[Line]:
    """What it says of the photo. Raises NoAnswerError if that is nothing."""
    answer, lines = _TAG.sub("", _THINKING.sub("", reply)).strip(), list[Line]()
    for text, number in _plain(answer):
        text = _MARK.sub("", "".join(filter(str.isprintable, " ".join(text.split())))).lstrip("• ")
        if len(text) > LONGEST_CAPTION:
            text = " ".join(_split(text[:LONGEST_CAPTION])[:-1])
        if numbered := _NUMBER.match(text):
            text, number = text[numbered.end() :], int(numbered[1])
        # One that only declines to say who someone is goes on to describe them.
        if not lines and _refuses(text) and not _NAMING.search(text):
            raise NoAnswerError(REFUSED, text)
        text = text[label.end() :] if (label := _LABEL.match(text)) else text
        text = text[1:-1] if _QUOTED.fullmatch(text) else text
        kept = (s for s in _split(text) if not (_refuses(s) or _TALK.match(s) or s.endswith(":")))
        text = " ".join(kept)
        # A word or two without a full stop are a heading.
        if len(text.split()) > 2 or (text.endswith(".") and any(map(str.isalpha, text))):
            lines.append(Line(text, number))
    if not lines:
        raise NoAnswerError(NO_SENTENCE, answer)
    return lines


def sentences(line: Line) -> list[str]:
    """Split a line into sentences, each with a capital and a full stop."""
    return [
        text[0].upper() + text[1:] + "." * (not text.rstrip('"”)').endswith((".", "!", "?")))
        for text in _split(line.text)
    ]
