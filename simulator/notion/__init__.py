"""Notion's API, version 2025-09-03."""

from simulator.notion.service import Notion
from simulator.notion.store import Board, Page

__all__ = ["Board", "Notion", "Page"]
