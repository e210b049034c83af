"""GitHub: pull requests, their feedback and their CI."""
