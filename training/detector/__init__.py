"""The person detector: its network, data, loss and training."""
