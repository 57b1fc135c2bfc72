"""Drawn footage of a small site, so that passerby can be tried with no input."""
