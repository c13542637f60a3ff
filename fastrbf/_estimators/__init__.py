"""The scikit-learn classes: options in, fitted attributes out."""
