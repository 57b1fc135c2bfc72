"""Sightings in, matches out."""
