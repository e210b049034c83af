"""Watching pull requests."""
