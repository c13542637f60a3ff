"""The network that training begins from."""
