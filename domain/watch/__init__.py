"""Watching pull requests: what is seen, what is remembered, and what follows from the two."""
