from transformers import AutoTokenizer

from scenecap.vision.backbone import download_owlvit
from scenecap.vision.text_encoder import clip_tokenizer

TEXTS = [
    "a photo of a fire hydrant.", "T-shirt", "猫", "mp3 player", "café", "cafe\u0301", "Straße",
    "a dog's  toy\n", "1999", "🐈", "кошка", "sign (red)...",
]  # fmt: skip


def test_the_tokens_are_clips():
    ours, theirs = clip_tokenizer(), AutoTokenizer.from_pretrained(download_owlvit())
    assert [ours.encode(text).ids for text in TEXTS] == [
        theirs.encode(text, add_special_tokens=False) for text in TEXTS
    ]
