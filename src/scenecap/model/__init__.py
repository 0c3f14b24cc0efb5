"""The captioning network, its search and its checkpoints."""
