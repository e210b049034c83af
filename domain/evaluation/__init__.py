"""Scoring the review panel on labelled pull requests."""
