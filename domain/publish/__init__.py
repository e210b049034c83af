"""Posting a review on a pull request: what is new, where it goes, and whether it approves."""
