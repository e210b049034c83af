"""Finding work in Slack and on GitHub: what a message hints at, and what has been read."""
