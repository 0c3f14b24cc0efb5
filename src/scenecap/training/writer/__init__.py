"""Training the writer: its lessons, their teacher, and the localiser that boxes its nouns."""
