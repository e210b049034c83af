"""Git: cached clones, worktrees, commits and pushes."""
