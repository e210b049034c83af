"""A review, written for the terminal, as Markdown and as SARIF."""

from domain.review_output.as_markdown import markdown
from domain.review_output.as_sarif import sarif
from domain.review_output.as_text import terminal

__all__ = ["markdown", "sarif", "terminal"]
