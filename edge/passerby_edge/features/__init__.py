"""The embedder and the five descriptors."""
