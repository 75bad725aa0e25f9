"""Read tables into the input types."""
