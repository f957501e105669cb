"""What is on disk: images, annotations, symbols, word vectors, splits and the feature store."""
