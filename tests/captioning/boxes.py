"""Boxes in the example photos, and checks of a result's."""

from scenecap.graph.boxes import box_iou, enclosing_box
from scenecap.language.things import find_things

CUP, SPOON, ASTRONAUT = (170, 18, 412, 305), (322, 65, 425, 325), (20, 15, 365, 512)


def named_at(captions, box):
    return {g.word.lower() for c in captions for g in c.groundings if box_iou(g.box, box) > 0.5}


def assert_grounded(result):
    assert result.captions
    for caption in result.captions:
        for grounding in caption.groundings:
            assert caption.text[slice(*grounding.span)] == grounding.word
            assert set(grounding.members) <= set(caption.nodes)
            boxes = (result.graph.nodes[node].box for node in grounding.members)
            assert grounding.box == enclosing_box(boxes)
        marked = [own.span for own in (*caption.groundings, *caption.unsupported)]
        for start, end in (t.span for t in find_things(caption.text) if not t.scenery):
            assert any(first < end and start < last for first, last in marked)
