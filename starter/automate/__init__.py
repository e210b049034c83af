"""`toban automate`: finding candidates, checking them, and running those allowed."""
