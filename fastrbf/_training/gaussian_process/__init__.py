"""A unit on every row, with the widths, basis and noise of greatest marginal likelihood."""
