"""The sizes of SmolVLM-500M, and the parts of its language model that an adapter changes."""

SIDE, PATCH, SHUFFLE = 512, 16, 4
"""The tower reads 32 × 32 patches, and each block of 4 × 4 becomes one token."""
PHOTO_TOKENS = (SIDE // PATCH // SHUFFLE) ** 2
TOWER_LAYERS, TOWER_HEADS, TOWER_WIDTH = 12, 12, 768

LAYERS, WIDTH, HIDDEN = 32, 960, 2560
HEADS, KEY_HEADS, HEAD = 15, 5, 64
ROPE_THETA = 100_000.0
IMAGE_TOKEN = 49190

ADAPTED = {
    f"layers.{layer}.{name}": sizes
    # The lower layers stay as they are, which saves a fifth of the training time.
    for layer in range(12, LAYERS)
    for name, sizes in {
        "self_attn.q_proj": (WIDTH, WIDTH),
        "self_attn.v_proj": (WIDTH, KEY_HEADS * HEAD),
        "self_attn.o_proj": (WIDTH, WIDTH),
        "mlp.down_proj": (HIDDEN, WIDTH),
    }.items()
}
"""Each adapted projection's input and output size."""
