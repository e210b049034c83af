"""The user's own checkout."""
