from dataclasses import replace

import numpy as np

from scenecap.datasets.scenes import Instance, Phrase, Reference, Scene
from scenecap.graph.boxes import box_iou
from scenecap.language.names import COPY_PLURAL, COPY_SINGULAR, NameVocabulary
from scenecap.language.support import Labels
from scenecap.training.mentions import read_captions
from scenecap.training.pointer.examples import CaptionEncoder
from scenecap.training.pointer.text_only import GraphSimulator

LABELS = Labels(("dog", "person", "man", "zebra", "field"), np.array([0, 1, 1, 3, 4]))
VOCABULARY = NameVocabulary(["a", "two", "[dog]", "[guy]", "[field]", "[teapot]"])
ENCODER = CaptionEncoder(VOCABULARY, LABELS)


def test_a_noun_takes_its_boxed_node_or_else_the_likeliest_by_label(make_graph):
    objects = make_graph(5).objects
    boxed = Phrase(0, 2, "1", "people", (tuple(objects.boxes[2]),))
    texts = Reference("a guy sits", (boxed,)), Reference("a guy with a dog and a teapot")
    first, second = ENCODER.encode_photo(read_captions(Scene("1", "1.jpg", texts)), objects)
    guy, teapot = VOCABULARY.name_ids["guy"], VOCABULARY.name_ids["teapot"]
    assert first.names.tolist() == [[1, 3, guy]]
    assert second.names.tolist() == [[1, 2, guy], [4, 1, COPY_SINGULAR], [7, 0, teapot]]


def test_a_scene_without_a_photo_is_seen_as_the_detector_sees_real_ones(make_graph):
    objects = replace(make_graph(8).objects, scores=np.linspace(0.11, 0.88, 8))
    real = read_captions(Scene("1", "1.jpg", (Reference("a guy sits"),) * 300))
    simulator = GraphSimulator(["striped"], ENCODER)
    simulator.learn(objects, real, ENCODER.encode_photo(real, objects))
    boxes = [(0.1, 0.1, 0.5, 0.5), (0.6, 0.6, 0.9, 0.9), (0.1, 0.6, 0.3, 0.9)]
    instances = tuple(map(Instance, ("zebra", "zebra", "person"), boxes))
    texts = (Reference("two striped zebras and a guy in a field"),) * 5
    scene = Scene("2", "2.jpg", texts, instances=instances)

    graph, (encoded, *_) = simulator.simulate(scene, read_captions(scene), np.random.default_rng(3))
    zebras, guy, field = (graph.objects[members[1:]] for members in encoded.members)
    assert zebras.labels.tolist() == [3, 3]
    assert encoded.names[0, 2] == COPY_PLURAL
    overlap = box_iou(zebras.boxes, boxes[:2]).diagonal()
    assert ((overlap > 0.6) & (overlap < 1)).all()
    assert (guy.labels.tolist(), guy.scores.tolist()) == ([1], [objects.scores[1]])
    assert field.labels.tolist() == [4]
    assert graph.attributes.tolist() == [[0, 0], [1, 0]]
    assert len(graph.objects) == 8
    assert graph.objects.features.size == graph.photo_feature.size == 0
