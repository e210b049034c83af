"""Conversations with the model, and the reports that it hands in."""
