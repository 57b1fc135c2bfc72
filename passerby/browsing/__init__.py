"""Puts the page together with what it needs from the edge, for a live hub or a replay."""
