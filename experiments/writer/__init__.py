"""Measure the default model."""
