"""Recipes for the two networks. They need torch, and are not part of the wheel."""
