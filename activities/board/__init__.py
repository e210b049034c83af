"""The rules for reading and writing the board's rows, whichever service holds them."""
