"""Replay: recorded footage in, tracks, matches, journeys and a report out."""
