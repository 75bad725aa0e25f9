"""The hierarchical model of a benchmark."""
