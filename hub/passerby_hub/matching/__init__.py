"""The hub's core: a batch of messages in, events out. No socket, clock or disk."""
