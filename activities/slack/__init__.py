"""Slack: the Web API and Socket Mode."""
