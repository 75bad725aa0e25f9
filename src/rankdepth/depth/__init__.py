"""How deep rankings agree: stages, the windowed MLE, Hall–Schimek and the Bayesian model."""
