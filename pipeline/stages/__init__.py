"""The stages that write to disk, extraction and training, and the inspection of what they wrote."""
