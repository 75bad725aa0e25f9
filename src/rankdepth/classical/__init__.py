"""The methods that need no PyMC model."""
