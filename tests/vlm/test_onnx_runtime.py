from dataclasses import replace

import numpy as np

from scenecap.vlm.smolvlm.pretrained import encode, sizes
from scenecap.vlm.smolvlm.tree import UNTUNED, Tree


def test_each_question_gets_its_own_answer_when_tokens_and_targets_repeat(writer):
    model, size = writer.family.language_model, sizes()
    tree = Tree(model, np.zeros((2 * size.layers, size.key_heads, 0, size.head), "f"), slice(0))
    first, *_, last = tree.add(tree.root, encode("One, two, three,"), UNTUNED)
    (four,), (dog,) = encode(" four"), encode(" dog")
    growth = tree.growth([last, first, last], [four, dog, dog], top=2)
    together = model(growth)
    assert together.top_tokens[0, 0] == four
    for row in range(3):
        alone = model(replace(growth, rows=growth.rows[[row]], targets=growth.targets[[row]]))
        for found, wanted in zip(together[:3], alone[:3], strict=True):
            np.testing.assert_allclose(found[row], wanted[0], atol=1e-4)
