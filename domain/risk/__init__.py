"""How much a mistake in a change would cost."""
