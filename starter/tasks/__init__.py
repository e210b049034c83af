"""Finding, following and showing tasks."""
