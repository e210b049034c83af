"""Reaching Temporal: the embedded server, or a cluster that the environment names."""
