"""Every link between the project's pages leads to a file, and to a heading if it names one."""

import pkgutil
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("scripts/**/*.md")])


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def anchors_of(page):
    """As GitHub makes them: a heading that comes again gets -1, -2 and so on."""
    tokens, names = tokens_of(page), Counter()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(part.content for part in heading.children)
            names[re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")] += 1
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}


def dead_links(page):
    dead = []
    for part in (part for token in tokens_of(page) for part in token.children or ()):
        link = part.attrs.get("href") or part.attrs.get("src")
        if not link or (url := urlsplit(link)).scheme:  # Other sites are not asked.
            continue
        target = page.parent / unquote(url.path) if url.path else page
        headed = url.fragment and target.suffix == ".md"
        if not target.exists() or (headed and unquote(url.fragment) not in anchors_of(target)):
            dead.append(link)
    return dead


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_link_is_dead(page):
    assert dead_links(page) == []


def test_dead_links_are_found(tmp_path):
    (tmp_path / "b.md").write_text("# The `--out` file\n\n```sh\n# comment\n```\n## Use\n## Use")
    (page := tmp_path / "a.md").write_text(
        "# A\n[1](#a) [2](b.md#the---out-file) [3](b.md#use-1) `[code](none.md)`\n\n"
        "| [4](b.md#comment) | ![5](none.png) |\n|---|---|\n| [6](#use) | [7](none.md#a) |"
    )
    assert dead_links(page) == ["b.md#comment", "none.png", "#use", "none.md#a"]


def test_each_equation_leads_to_code():
    names = re.findall(r"`([\w.]+:[\w.]+)`", (ROOT / "docs/equations.md").read_text("utf-8"))
    assert len(names) > 20
    assert all(callable(pkgutil.resolve_name(f"scenecap.{name}")) for name in names)
