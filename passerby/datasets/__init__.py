"""Labelled crops: reading data sets, training on them, and measuring as the papers do."""
