"""Answers that no model gave, for what is the page's own doing."""

from scenecap import Caption, Graph, Grounding, Node, Result, Unsupported


def made_up(things, *texts, size=(600, 400), doubted=(), **fields):
    """`things` are words with their boxes, and `doubted` are words with their kinds."""
    nodes = tuple(Node(i, word, box, 0.4, ()) for i, (word, box) in enumerate(things.items()))

    def caption(text):
        def span(word):
            return text.index(word), text.index(word) + len(word)

        named = sorted((n for n in nodes if n.label in text), key=lambda n: span(n.label))
        groundings = tuple(Grounding(n.label, span(n.label), n.id, n.box, 0.9) for n in named)
        unsupported = tuple(Unsupported(word, span(word), kind) for word, kind in doubted)
        return Caption(text, 0.8, tuple(n.id for n in named), groundings, unsupported)

    return Result("made-up.jpg", *size, tuple(map(caption, texts)), Graph(nodes, ()), **fields)
