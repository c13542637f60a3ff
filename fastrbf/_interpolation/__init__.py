"""RBFInterpolator: dense, local and iterative solvers, and fast sums."""
