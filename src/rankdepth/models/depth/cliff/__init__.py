"""The cliff: a head that ends at one stage, which is summed out."""
