"""Reading Slack and GitHub for work."""
