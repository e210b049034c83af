"""Reviews: who reads what, what they find, and when the fix loop ends."""
