"""The Bayesian models, a folder each, beside what two of them share."""
