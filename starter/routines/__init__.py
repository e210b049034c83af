"""Routines as the commands see them."""
