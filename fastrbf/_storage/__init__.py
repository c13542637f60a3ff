"""Saved models: the archive, the values in it, and the migrations between format versions."""
