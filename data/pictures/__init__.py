"""Image files: finding them, decoding them, and telling which look alike."""
