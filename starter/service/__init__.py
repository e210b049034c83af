"""The standing worker."""
