"""Vision-language models: what captioning asks of one, and those that can answer."""
