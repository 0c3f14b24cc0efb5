"""Rebuilding the default model: its adapter, the verifier and the localiser."""
