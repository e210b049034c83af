"""The queue's work on Temporal, the store and the disk."""
