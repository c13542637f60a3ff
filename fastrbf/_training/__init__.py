"""From a model, data and a configuration to a trained model; blind to which estimator calls."""
