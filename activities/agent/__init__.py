"""The built-in agent: Claude on the Messages API, with tools confined to a worktree."""
