"""What each feature registers with the worker."""
