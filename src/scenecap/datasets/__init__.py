"""Readers of captioned photo sets, and the feature cache."""
