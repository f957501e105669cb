"""Running the extractor over many files: in threads, or on a Ray cluster."""
