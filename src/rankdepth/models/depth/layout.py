"""How the two ends share one posterior."""

from collections.abc import Sequence

import xarray as xr

#: What is added to the names of the first and of the second end's variables and groups.
SUFFIXES = ("", "_bottom")


def join_ends(parts: Sequence[xr.Dataset]) -> xr.Dataset:
    """One dataset for the ends. Each has a grid of its own for its curve."""
    named = [
        part.rename({name: f"{name}{suffix}" for name in (*part, "curve_stage") if name in part})
        for part, suffix in zip(parts, SUFFIXES, strict=False)
    ]
    return xr.merge(named, compat="override")


def split_ends(joined: xr.Dataset) -> list[xr.Dataset]:
    """The reverse of `join_ends`."""
    second = [str(name) for name in joined.variables if str(name).endswith(SUFFIXES[1])]
    if f"k{SUFFIXES[1]}" not in second:
        return [joined]
    names = {name: name.removesuffix(SUFFIXES[1]) for name in second}
    return [joined.drop_vars(second), joined[second].rename(names)]
