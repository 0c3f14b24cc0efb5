"""Boxes, the scene graph and its sub-graphs."""
