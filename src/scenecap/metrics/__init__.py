"""Caption metrics as plain functions."""
