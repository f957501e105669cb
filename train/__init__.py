"""Stage two: models, losses, the training loop, metrics and checkpoints."""
