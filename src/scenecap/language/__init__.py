"""Words: tokens, lemmas, vocabulary and noun matching."""
