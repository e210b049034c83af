"""A review, written as Markdown and as SARIF. The terminal shows the Markdown."""
