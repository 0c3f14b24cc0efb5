"""The trained part of the writer: low-rank terms for some projections (LoRA, Hu et al. 2022).

Each token has its own LoRA scale. At 0 it is read by the pretrained model, as the photo and the
verifier's questions are, so that they share one reading of the photo with the adapted sentences.
"""

from typing import TypeAlias

import numpy as np

from scenecap.vlm.smolvlm.pretrained import sizes

Adapter: TypeAlias = dict[str, np.ndarray]
"""The Nth adapted projection gains scale · x A B, with A (in, rank) under "a.N" and B "b.N"."""
FIRST_ADAPTED = 12
"""The layers below stay as they are, which saves a fifth of the training time."""


def adapted() -> dict[str, tuple[int, int]]:
    """Each adapted projection's input and output size, in order."""
    size = sizes()
    each = {
        "self_attn.q_proj": (size.width, size.width),
        "self_attn.v_proj": (size.width, size.key_heads * size.head),
        "self_attn.o_proj": (size.width, size.width),
        "mlp.down_proj": (size.hidden, size.width),
    }
    layers = range(FIRST_ADAPTED, size.layers)
    return {f"layers.{layer}.{name}": own for layer in layers for name, own in each.items()}


def new_adapter(rank: int, seed: int = 0) -> Adapter:
    """One that changes nothing yet."""
    rng, adapter = np.random.default_rng(seed), Adapter()
    for index, (inputs, outputs) in enumerate(adapted().values()):
        adapter[f"a.{index}"] = rng.normal(0, inputs**-0.5, (inputs, rank)).astype(np.float32)
        adapter[f"b.{index}"] = np.zeros((rank, outputs), np.float32)
    return adapter
