"""The limits' state, under the name by which the queue reads it."""

from activities.limits import read_limits as coordinator_state

__all__ = ["coordinator_state"]
