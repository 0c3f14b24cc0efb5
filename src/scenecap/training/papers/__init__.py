"""Training the papers' models."""
