"""The limits' id, under the name by which `reset-spend` uses it."""

from activities.contracts.limits import limits_id as ledger_id

__all__ = ["ledger_id"]
