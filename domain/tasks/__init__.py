"""A task: what is asked, how it stands, and why it ends or waits."""
