"""Visits and visitor counts."""
