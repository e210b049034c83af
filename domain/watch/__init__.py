"""What a watch remembers, and what it tells."""
