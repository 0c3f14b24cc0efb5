"""SmolVLM-500M's published weights as the two 8-bit files that llama.cpp reads."""

import json
from pathlib import Path

import gguf
import numpy as np
from safetensors import safe_open

from scenecap.runtime.downloads import download
from scenecap.vlm.smolvlm.pretrained import END, SMOLVLM, sizes

_Q8 = gguf.GGMLQuantizationType.Q8_0


def _text_settings(file: gguf.GGUFWriter, source: Path) -> None:
    file.add_block_count(sizes().layers)
    file.add_context_length(8192)
    file.add_embedding_length(sizes().width)
    file.add_feed_forward_length(sizes().hidden)
    file.add_head_count(sizes().heads)
    file.add_head_count_kv(sizes().key_heads)
    file.add_rope_freq_base(sizes().rope_theta)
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


def _encoder_settings(file: gguf.GGUFWriter) -> None:
    file.add_clip_has_vision_encoder(True)
    file.add_clip_projector_type("idefics3")
    file.add_vision_projection_dim(sizes().width)
    file.add_vision_image_size(sizes().side)
    file.add_vision_patch_size(sizes().patch)
    file.add_vision_embedding_length(sizes().vision_width)
    file.add_vision_feed_forward_length(4 * sizes().vision_width)
    file.add_vision_block_count(sizes().vision_layers)
    file.add_vision_head_count(sizes().vision_heads)
    file.add_vision_attention_layernorm_eps(1e-6)
    file.add_vision_image_mean([0.5] * 3)
    file.add_vision_image_std([0.5] * 3)
    file.add_vision_projector_scale_factor(sizes().shuffle)
    file.add_vision_use_gelu(True)


def _interleaved(weight: np.ndarray) -> np.ndarray:
    """llama.cpp rotates neighbouring channels of a head, where transformers pairs its halves."""
    return (
        weight.reshape(-1, 2, sizes().head // 2, sizes().width).swapaxes(1, 2).reshape(weight.shape)
    )


def write_gguf(folder: Path) -> tuple[Path, Path]:
    """The language model's file and the vision encoder's."""
    source, paths = download(SMOLVLM), (folder / "text.gguf", folder / "encoder.gguf")
    text, encoder = map(gguf.GGUFWriter, paths, ("llama", "clip"))
    _text_settings(text, source)
    _encoder_settings(encoder)
    text_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, sizes().layers)
    encoder_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, sizes().vision_layers)
    weights = safe_open(source / "model.safetensors", "pt")
    for name in weights.keys():  # noqa: SIM118  It is no mapping.
        tensor, sees = (
            weights.get_tensor(name).float().numpy(),
            "vision" in name or "connector" in name,
        )
        if not sees and name.endswith(("q_proj.weight", "k_proj.weight")):
            tensor = _interleaved(tensor)
        file, names = (encoder, encoder_names) if sees else (text, text_names)
        theirs = names.get_name(name.replace("text_model.", ""), (".weight", ".bias"))
        if tensor.ndim == 2 and "position" not in name:
            file.add_tensor(theirs, gguf.quantize(tensor, _Q8), raw_dtype=_Q8)
        else:
            file.add_tensor(theirs, tensor)
    for file in (text, encoder):
        file.write_header_to_file()
        file.write_kv_data_to_file()
        file.write_tensors_to_file()
        file.close()
    return paths
