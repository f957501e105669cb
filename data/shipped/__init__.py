"""The weights that come with the package, and which of their fits serves an ad."""
