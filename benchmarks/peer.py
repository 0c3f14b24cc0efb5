"""What a user would assemble instead: SmolVLM writes captions, and stock OWL-ViT boxes the nouns.

python -m benchmarks.peer PHOTO
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoTokenizer, OwlViTForObjectDetection

from scenecap.language.nouns import find_nouns
from scenecap.language.vocabulary import caption_words

WRITER, DETECTOR = "HuggingFaceTB/SmolVLM-500M-Instruct", "google/owlvit-base-patch32"
_PHOTO = "<fake_token_around_image><global-img>" + "<image>" * 64 + "<fake_token_around_image>"
ASK = "Describe this photo in one short sentence."
_PROMPT = f"<|im_start|>User:{_PHOTO}{ASK}<end_of_utterance>\nAssistant:"
_CLIP = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
CAPTIONS, TOKENS, TEMPERATURE = 5, 24, 0.7


def _pixels(photo: Image.Image, side: int, mean: object, spread: object) -> torch.Tensor:
    """The published processors' result, which they would need torchvision for."""
    square = (
        np.asarray(photo.resize((side, side), Image.Resampling.BICUBIC)) / 255 - mean
    ) / spread
    return torch.from_numpy(square).float().permute(2, 0, 1)[None]


class Peer:
    def __init__(self, device: str = "cpu") -> None:
        self._device, dtype = device, torch.float32 if device == "cpu" else torch.bfloat16
        self._writer = AutoModelForImageTextToText.from_pretrained(WRITER, dtype=dtype).to(device)
        self._detector = OwlViTForObjectDetection.from_pretrained(DETECTOR).to(device)
        self._words, self._queries = map(AutoTokenizer.from_pretrained, (WRITER, DETECTOR))
        self.seconds: dict[str, float] = {}
        """Of the last call's stages."""

    def _write(self, photo: Image.Image, least: int = 0, most: int = TOKENS) -> list[str]:
        """The photo and the prompt are read once, and the five samples share that reading."""
        prompt = self._words(_PROMPT, return_tensors="pt").input_ids.to(self._device)
        pixels = _pixels(photo, 512, 0.5, 0.5)[None].to(self._device, self._writer.dtype)
        read = self._writer.model(prompt[:, :-1], pixel_values=pixels, use_cache=True)
        read.past_key_values.batch_repeat_interleave(CAPTIONS)
        prompts = prompt.expand(CAPTIONS, -1)
        written = self._writer.generate(
            prompts,
            attention_mask=torch.ones_like(prompts),
            past_key_values=read.past_key_values,
            do_sample=True,
            temperature=TEMPERATURE,
            min_new_tokens=least,
            max_new_tokens=most,
        )
        return self._words.batch_decode(written[:, prompt.shape[1] :], skip_special_tokens=True)

    def _box(self, photo: Image.Image, captions: list[str]) -> dict[str, list[float]]:
        nouns = sorted({n.lemma for text in captions for n in find_nouns(caption_words(text))})
        texts = [f"a photo of a {noun}" for noun in nouns or ["thing"]]
        queries = self._queries(texts, padding=True, truncation=True, return_tensors="pt")
        pixels = _pixels(photo, 768, *_CLIP).to(self._device)
        found = self._detector(**queries.to(self._device), pixel_values=pixels)
        return dict(
            zip(nouns, found.pred_boxes[0, found.logits[0].argmax(0)].tolist(), strict=False)
        )

    @torch.no_grad()
    def caption(
        self, path: Path | BinaryIO, like: Sequence[str] = ()
    ) -> tuple[list[str], dict[str, list[float]]]:
        """With `like`, it does the work that those captions took."""
        steps = min(TOKENS, 1 + max((len(self._words.encode(text)) for text in like), default=0))
        started = time.perf_counter()
        photo = Image.open(path).convert("RGB")
        captions = self._write(photo, steps, steps) if like else self._write(photo)
        written = time.perf_counter()
        boxes = self._box(photo, [*like] or captions)
        self.seconds = {"captions": written - started, "boxes": time.perf_counter() - written}
        return captions, boxes


if __name__ == "__main__":
    print(*Peer().caption(Path(sys.argv[1])), sep="\n")
