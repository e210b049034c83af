"""The limits' client, under the name by which `reset-spend` uses it."""

from activities.limits import LimitsClient as LedgerClient

__all__ = ["LedgerClient"]
