"""Review feedback becomes a pushed, green, answered fix."""
