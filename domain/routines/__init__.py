"""What the ready-made routines decide and say."""
