"""The result base, and netCDF storage."""
