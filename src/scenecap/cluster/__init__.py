"""Captioning and feature extraction on a Ray cluster."""
