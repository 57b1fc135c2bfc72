"""Decodes files and live streams into frames."""
