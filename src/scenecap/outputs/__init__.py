"""Text formats and drawings of results."""
