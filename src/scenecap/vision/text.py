"""OWL-ViT's text embeddings from transformers, for the labels that training stores in the heads."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.nn.functional import normalize

from scenecap.vision.backbone import download_owlvit
from scenecap.vision.text_encoder import EMBEDDING_SIZE, PROMPTS

_BATCH = 128


@cache
def _text_encoder() -> tuple[Any, torch.nn.Module, torch.nn.Module]:
    from transformers import AutoTokenizer, OwlViTForObjectDetection
    from transformers.utils import logging

    folder = download_owlvit()
    logging.disable_progress_bar()
    model: torch.nn.Module = OwlViTForObjectDetection.from_pretrained(folder)
    encoder = model.eval().get_submodule("owlvit.text_model")
    return (
        AutoTokenizer.from_pretrained(folder),
        encoder,
        model.get_submodule("owlvit.text_projection"),
    )


@torch.no_grad()
def embed_texts(texts: Sequence[str]) -> np.ndarray:
    """Unit vectors (N, 512) for short phrases, averaged over two prompts."""
    tokenizer, encoder, projection = _text_encoder()
    total = torch.zeros(len(texts), EMBEDDING_SIZE)
    for prompt in PROMPTS:
        for start in range(0, len(texts), _BATCH):
            batch = [prompt.format(text) for text in texts[start : start + _BATCH]]
            ids = tokenizer(
                batch, padding=True, truncation=True, max_length=16, return_tensors="pt"
            )
            pooled = encoder(ids["input_ids"], ids["attention_mask"]).pooler_output
            total[start : start + _BATCH] += normalize(projection(pooled), dim=-1)
    return normalize(total, dim=-1).numpy()
