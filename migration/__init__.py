"""Brings what an older Toban left forward to today's format. All readers of old data live here."""
