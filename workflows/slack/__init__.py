"""Workflows that talk to Slack, so that no task has to wait for it."""
