"""What `toban doctor` tries."""
