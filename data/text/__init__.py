"""Vectors for text: sentences with their cache, and words."""
