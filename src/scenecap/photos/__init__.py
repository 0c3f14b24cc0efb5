"""Finding and reading photos."""
