"""The number of the format in which workflows and their data are stored."""

FORMAT = 3
"""Raise it when a workflow changes its steps. Open runs are then started again, not replayed."""
