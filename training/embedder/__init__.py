"""The embedder and its teachers: their networks, data and training."""
