"""Durations and cadences, as people write them."""
