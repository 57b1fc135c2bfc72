"""Runs a live site: the hub's process, the workers' supervisor, and their commands."""
