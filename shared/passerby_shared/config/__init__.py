"""Reads and checks site.toml."""
