"""Putting texts into other texts."""
