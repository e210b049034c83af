"""The `toban` command and the embedded Temporal server."""
