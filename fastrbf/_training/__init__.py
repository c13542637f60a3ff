"""Centre placement, the input map and the solvers; blind to which estimator calls."""
