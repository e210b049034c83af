"""Temporal workflows. They sequence and wait."""
