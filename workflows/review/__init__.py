"""The review panel and the fix loop."""
