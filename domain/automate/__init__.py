"""The guarded runner: its candidates, why it stops, and what it writes down."""
