"""Result trees as netCDF files."""

import os
from pathlib import Path

import xarray as xr

from rankdepth.errors import InputError, listing
from rankdepth.files import staged
from rankdepth.results.netcdf import from_netcdf, to_netcdf

FORMAT_VERSION = 4


def write_tree(tree: xr.DataTree, path: str | os.PathLike[str]) -> Path:
    """Save a tree, whole or not at all."""
    path = Path(path)
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(to_netcdf(tree))
    return path


def read_tree(path: str | os.PathLike[str]) -> xr.DataTree:
    """Read a saved tree into memory, and check that this version understands it."""
    if saved := sorted(Path(path).glob("*.nc")):
        raise InputError(f"{path} is a folder. Name a result in it: {listing(map(str, saved))}.")
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        tree = from_netcdf(content)
    except Exception as error:  # HDF5 reports damage with nearly every type of exception.
        raise InputError(f"{path} is damaged, or is not a netCDF file of rankdepth.") from error
    version = str(tree.attrs.get("format_version"))
    if not version.isdigit() or "kind" not in tree.attrs:
        raise InputError(f"{path} is netCDF, but not a result of rankdepth.")
    if int(version) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this rankdepth reads up to "
            f"{FORMAT_VERSION}. It was saved by a newer release: upgrade rankdepth to open it."
        )
    return tree
