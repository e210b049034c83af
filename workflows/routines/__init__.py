"""The `routine` task."""
