"""A worktree's contents, and what is found out about them."""
