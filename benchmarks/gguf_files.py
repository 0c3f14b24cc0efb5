"""SmolVLM-500M's published weights as the two 8-bit files that llama.cpp reads."""

import json
from pathlib import Path

import gguf
import numpy as np
from safetensors import safe_open

from scenecap.models.writer import shape
from scenecap.models.writer.pretrained import END, SMOLVLM
from scenecap.runtime.downloads import download

_Q8 = gguf.GGMLQuantizationType.Q8_0


def _text_settings(file: gguf.GGUFWriter, source: Path) -> None:
    file.add_block_count(shape.LAYERS)
    file.add_context_length(8192)
    file.add_embedding_length(shape.WIDTH)
    file.add_feed_forward_length(shape.HIDDEN)
    file.add_head_count(shape.HEADS)
    file.add_head_count_kv(shape.KEY_HEADS)
    file.add_rope_freq_base(shape.ROPE_THETA)
    file.add_layer_norm_rms_eps(1e-5)
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | special
    tokens, kinds = sorted(ids, key=ids.get), gguf.TokenType
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(tokens)
    file.add_token_types([kinds.CONTROL if token in special else kinds.NORMAL for token in tokens])
    merges = tokenizer["model"]["merges"]
    file.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    file.add_eos_token_id(ids[END])
    file.add_add_bos_token(False)


def _tower_settings(file: gguf.GGUFWriter) -> None:
    file.add_clip_has_vision_encoder(True)
    file.add_clip_projector_type("idefics3")
    file.add_vision_projection_dim(shape.WIDTH)
    file.add_vision_image_size(shape.SIDE)
    file.add_vision_patch_size(shape.PATCH)
    file.add_vision_embedding_length(shape.TOWER_WIDTH)
    file.add_vision_feed_forward_length(4 * shape.TOWER_WIDTH)
    file.add_vision_block_count(shape.TOWER_LAYERS)
    file.add_vision_head_count(shape.TOWER_HEADS)
    file.add_vision_attention_layernorm_eps(1e-6)
    file.add_vision_image_mean([0.5] * 3)
    file.add_vision_image_std([0.5] * 3)
    file.add_vision_projector_scale_factor(shape.SHUFFLE)
    file.add_vision_use_gelu(True)


def _interleaved(weight: np.ndarray) -> np.ndarray:
    """llama.cpp rotates neighbouring channels of a head, where transformers pairs its halves."""
    return weight.reshape(-1, 2, shape.HEAD // 2, shape.WIDTH).swapaxes(1, 2).reshape(weight.shape)


def write_gguf(folder: Path) -> tuple[Path, Path]:
    """The language model's file and the image tower's."""
    source, paths = download(SMOLVLM), (folder / "text.gguf", folder / "tower.gguf")
    text, tower = map(gguf.GGUFWriter, paths, ("llama", "clip"))
    _text_settings(text, source)
    _tower_settings(tower)
    text_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.LAYERS)
    tower_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, shape.TOWER_LAYERS)
    weights = safe_open(source / "model.safetensors", "pt")
    for name in weights.keys():  # noqa: SIM118  It is no mapping.
        tensor, sees = (
            weights.get_tensor(name).float().numpy(),
            "vision" in name or "connector" in name,
        )
        if not sees and name.endswith(("q_proj.weight", "k_proj.weight")):
            tensor = _interleaved(tensor)
        file, names = (tower, tower_names) if sees else (text, text_names)
        theirs = names.get_name(name.replace("text_model.", ""), (".weight", ".bias"))
        if tensor.ndim == 2 and "position" not in name:
            file.add_tensor(theirs, gguf.quantize(tensor, _Q8), raw_dtype=_Q8)
        else:
            file.add_tensor(theirs, tensor)
    for file in (text, tower):
        file.write_header_to_file()
        file.write_kv_data_to_file()
        file.write_tensors_to_file()
        file.close()
    return paths
