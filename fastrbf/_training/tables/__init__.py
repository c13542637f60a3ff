"""Choosing and fitting the encodings of a table."""
