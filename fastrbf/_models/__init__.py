"""Fitted models: frozen values that check themselves, predict, and turn into plain records."""
