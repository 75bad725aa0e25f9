"""The Bayesian stage models for the depth."""
