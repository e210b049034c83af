"""Everything with an effect, a module or folder per outside system."""
