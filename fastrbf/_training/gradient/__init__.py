"""Training by gradients: the flat parameter vector, and the solvers that move it."""
