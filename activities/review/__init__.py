"""The activities of a review."""
