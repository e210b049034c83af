"""The steps that kinds of task share."""
