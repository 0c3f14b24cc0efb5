"""Training the writer: its adapter, the verifier, and the localiser that boxes its nouns."""
