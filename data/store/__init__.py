"""The feature store: its parts, its shards and index, and its reader."""
