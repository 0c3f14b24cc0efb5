"""The default model: a pretrained vision-language model, steered and checked by the scene graph."""
