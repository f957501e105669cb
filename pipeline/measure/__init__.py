"""Measures on ads that a model never saw, and the paper's table."""
