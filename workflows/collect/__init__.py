"""Collecting: passes over Slack or GitHub, and single Slack events."""
