import numpy as np
from transformers import AutoTokenizer

from scenecap.vision.backbone import download_owlvit
from scenecap.vision.text import embed_texts
from scenecap.vision.text_encoder import TextEncoder, clip_tokenizer

TEXTS = [
    "a photo of a fire hydrant.", "T-shirt", "猫", "mp3 player", "café", "cafe\u0301", "Straße",
    "a dog's  toy\n", "1999", "🐈", "кошка", "sign (red)...",
]  # fmt: skip


def test_the_tokens_are_clips():
    ours, theirs = clip_tokenizer(), AutoTokenizer.from_pretrained(download_owlvit())
    assert [ours.encode(text).ids for text in TEXTS] == [
        theirs.encode(text, add_special_tokens=False) for text in TEXTS
    ]


def test_the_graphs_agree_with_transformers():
    theirs = embed_texts(TEXTS)
    np.testing.assert_allclose(TextEncoder(int8=False)(TEXTS), theirs, atol=1e-4)
    assert (TextEncoder()(TEXTS) * theirs).sum(1).min() > 0.99


def test_a_texts_vector_does_not_depend_on_those_that_begin_like_it():
    texts = ["dog", "dog bed", "dog bed cover", "a", "a photo", "cat"]
    together, encoder = TextEncoder()(texts), TextEncoder()
    np.testing.assert_allclose(together, [encoder([text])[0] for text in texts], atol=1e-6)
