"""The inbox as a local page."""
