"""Bradley–Terry without PyMC: a numba density, and Laplace's method."""
