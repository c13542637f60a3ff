"""Training by linear algebra, with the centres fixed."""
