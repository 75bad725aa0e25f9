"""The fade without PyMC: its density in numba, and a sampler around it."""
