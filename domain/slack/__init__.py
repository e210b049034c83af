"""Slack as the remote control: what Toban says there, and what its buttons mean."""
