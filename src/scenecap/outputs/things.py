"""The things, colours and edges that a picture shows. The page's `scene.js` has the same rules."""

from collections import Counter

from scenecap.results import Caption, Edge, Graph, Grounding, Result

Thing = tuple[int, ...]
"""The node that a noun names, or a plural's several."""

# White text has a contrast of at least 4.5 on each.
PALETTE = (
    "#d62839", "#1d6fd8", "#17803f", "#b85600", "#8a3ffc", "#007c85", "#d02691", "#7d6b00",
    "#3d3fb0", "#7b4423", "#56790f", "#7a1f5c", "#0b4f7a", "#8f1d1d", "#1f5c45", "#6b5b95",
)  # fmt: skip


def members_of(grounding: Grounding) -> list[int]:
    """The nodes that a noun names, the main one first."""
    return list(dict.fromkeys((grounding.node, *grounding.members)))


def thing_of(grounding: Grounding) -> Thing:
    return tuple(sorted(members_of(grounding)))


def thing_colours(result: Result) -> dict[Thing, str]:
    """In order of mention, each takes a colour unlike its neighbours' in any caption: the rarest.

    So later captions change no colour of the first.
    """
    together = [[thing_of(g) for g in caption.groundings] for caption in result.captions]
    colours: dict[Thing, str] = {}
    for thing in dict.fromkeys(thing for things in together for thing in things):
        neighbours = {other for things in together if thing in things for other in things}
        near, anywhere = Counter(map(colours.get, neighbours)), Counter(colours.values())
        colours[thing] = min(PALETTE, key=lambda colour: (near[colour], anywhere[colour]))
    return colours


def edges_of(caption: Caption, graph: Graph) -> list[Edge]:
    """The best edges of its sub-graph, while either end has fewer than two.

    A pair has one: "cup on table" makes "table with cup" needless.
    """
    chosen: dict[frozenset[int], Edge] = {}
    for edge in sorted(graph.edges, key=lambda edge: -edge.score):
        ends = frozenset((edge.subject, edge.object))
        fewest = min(sum(end in pair for pair in chosen) for end in ends)
        if fewest < 2 and ends.issubset(caption.nodes):
            chosen.setdefault(ends, edge)
    return list(chosen.values())
