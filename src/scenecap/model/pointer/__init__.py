"""The default model: a decoder that points at a node before it names anything."""
