"""The queue, and the passes that its schedules run."""
