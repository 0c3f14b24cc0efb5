"""The fast model: a decoder that points at a node before it names it."""
