"""The cliff's log density in numba, with pooled stages."""
