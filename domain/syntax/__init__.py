"""Syntax trees, from tree-sitter grammars that are installed as wheels."""
