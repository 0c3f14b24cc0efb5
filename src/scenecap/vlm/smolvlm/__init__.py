"""SmolVLM-500M: its int8 graphs, its tree of tokens, and our low-rank adapter."""
