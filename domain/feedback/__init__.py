"""Review feedback: which of it is open, and how it is answered."""
