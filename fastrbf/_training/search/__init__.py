"""Choosing among unlike networks on held-out rows."""
