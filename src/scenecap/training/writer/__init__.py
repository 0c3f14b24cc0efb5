"""Training the writer: its examples, their teacher, and the localiser that boxes its nouns."""
