"""Open a saved result."""

import json
import os

import xarray as xr

from rankdepth.errors import InputError
from rankdepth.registry import result_kinds
from rankdepth.results.base import Result
from rankdepth.results.storage import read_tree
from rankdepth.upgrades.formats import upgraded


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result that `save` wrote. It fits nothing, and needs neither the input nor PyMC.

    Parameters
    ----------
    path : path
        A netCDF file from this release or an earlier one.

    Returns
    -------
    Result
        Of the class that was saved.

    Examples
    --------
    >>> import rankdepth as rd
    >>> rd.load("models/depth/fit.nc").k
    40
    """
    tree = read_tree(path)
    kind = str(tree.attrs["kind"])
    classes = result_kinds()
    if kind not in classes:
        raise InputError(
            f"{path} holds a result of the kind {kind!r}. Upgrade rankdepth to open it."
        )
    try:
        _check_whole(tree)
        return classes[kind](upgraded(tree))
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged: part of the result is missing or altered.") from error


def _check_whole(tree: xr.DataTree) -> None:
    """Raise a KeyError if the tree lacks its input, or a variable that it was built with."""
    contents = {"input": []} | json.loads(tree.attrs.get("contents", "{}"))
    nodes = dict(tree.subtree_with_keys)
    for group, names in contents.items():
        if lacking := set(names) - set(nodes[group].variables):
            raise KeyError(lacking)
