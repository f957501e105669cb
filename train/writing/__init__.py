"""Compose what an ad wants: choose its brand, an action and a reason."""
