"""Fitting the heads that turn the backbone's tokens into a scene graph."""
