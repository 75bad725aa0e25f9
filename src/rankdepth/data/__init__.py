"""The three input types, and reading tables into them."""
