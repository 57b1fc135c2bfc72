"""Seeded faults against a running site."""
