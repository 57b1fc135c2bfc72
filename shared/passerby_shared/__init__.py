"""What both the edge and the hub need: messages, events, settings, keys, the feature layout."""
