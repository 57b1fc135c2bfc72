"""The hub as a server: sockets, keys, workers and subscribers."""
