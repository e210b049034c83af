"""The typed signatures of all activities. Workflows import these and no implementation."""
