"""A tree as netCDF-4, written and read with h5py. xarray encodes and decodes the variables.

The files are those that xarray gives with h5netcdf. That looks every dimension up again for each
use, which takes minutes for the thousands of variables in a result with many groups. The layout is
in "The NetCDF-4 Format", in the NetCDF User's Guide.
"""

import io
import zlib
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import h5py
import numpy as np
import xarray as xr
from xarray.backends.common import WritableCFDataStore

#: The name of a dimension's scale, if no variable labels it.
_UNLABELLED = "This is a netCDF dimension but not a netCDF variable."
#: The start of the stored name of a variable that is named like a dimension and does not label it.
_NOT_LABELS = "_nc4_non_coord_"
_HIDDEN = {
    "CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST", "_Netcdf4Dimid", "_Netcdf4Coordinates",
    "_nc3_strict", "_NCProperties",
}  # fmt: skip
#: So many bytes of an array show whether it is worth compressing. Most draws are not.
_TRIAL = 16_384


def to_netcdf(tree: xr.DataTree) -> bytes:
    """A tree as compressed netCDF-4. HDF5 can crash on a full disk, so it only sees memory."""
    buffer, numbers = io.BytesIO(), count()
    with h5py.File(buffer, "w", track_order=True) as file:
        for node in tree.subtree:
            path = node.relative_to(tree)
            group = file if node is tree else file.create_group(path, track_order=True)
            node.to_dataset(inherit=node is tree).dump_to_store(_Writer(group, numbers))
    return buffer.getvalue()


def from_netcdf(content: bytes) -> xr.DataTree:
    """The whole tree of a netCDF-4 file."""
    with h5py.File(io.BytesIO(content), "r") as file:
        return xr.DataTree.from_dict(dict(_datasets(file, {})))


class _Writer(WritableCFDataStore):
    """One group. `numbers` gives each dimension of the file its own."""

    def __init__(self, group: h5py.Group, numbers: Iterator[int]) -> None:
        self.group, self.numbers = group, numbers

    def store(self, variables: Any, attributes: Any, *unused: Any, **options: Any) -> None:
        variables, attributes = self.encode(variables, attributes)  # type: ignore[no-untyped-call]
        _write_attributes(self.group, attributes)
        sizes = {dim: n for each in variables.values() for dim, n in each.sizes.items()}
        arrays, scales = {}, {}
        for name, variable in variables.items():
            if variable.dims == (name,):
                scales[name] = self._array(name, variable)
                scales[name].make_scale(name)
            else:
                arrays[name] = self._array(_NOT_LABELS + name if name in sizes else name, variable)
        for dim, size in sizes.items():
            if dim not in scales:
                scales[dim] = self.group.create_dataset(dim, (size,), ">f4", **_growing((size,)))
                scales[dim].make_scale(f"{_UNLABELLED}{size:10}")
            scales[dim].attrs["_Netcdf4Dimid"] = np.int32(next(self.numbers))
        for name, array in arrays.items():
            for axis, dim in enumerate(variables[name].dims):
                h5py.h5ds.attach_scale(array.id, scales[dim].id, axis)

    def _array(self, name: str, variable: Any) -> h5py.Dataset:
        if "/" in name:
            raise ValueError(f"netCDF cannot hold a variable named {name!r}.")
        values, options = variable.values, _growing(variable.shape)
        if values.dtype.kind in "UO":
            values = values.astype(h5py.string_dtype())
        elif values.ndim and values.size:
            options = {"fletcher32": True}
            if _compresses(values):
                options |= {"compression": "gzip", "compression_opts": 3, "shuffle": True}
        array = self.group.create_dataset(name, data=values, track_order=True, **options)
        _write_attributes(array, variable.attrs)
        return array


def _growing(shape: tuple[int, ...]) -> dict[str, Any]:
    """In netCDF, only an unlimited dimension can be empty."""
    return {"maxshape": tuple(n or None for n in shape)} if 0 in shape else {}


def _compresses(values: Any) -> bool:
    middle = values.size // 2
    trial = values.flat[middle : middle + _TRIAL // values.itemsize].tobytes()
    return len(zlib.compress(trial, 1)) < 0.85 * len(trial)


def _write_attributes(owner: h5py.HLObject, attributes: Mapping[str, Any]) -> None:
    for name, value in attributes.items():
        if not isinstance(value, str):
            value = np.atleast_1d(value)
            value = value.astype(h5py.string_dtype()) if value.dtype.kind == "U" else value
        owner.attrs[name] = value


def _datasets(group: h5py.Group, outer: Mapping[Any, str]) -> Iterator[tuple[str, xr.Dataset]]:
    """This group and those within it, by path. `outer` names the scales of the groups around it."""
    members = dict(group.items())
    arrays = {name: x for name, x in members.items() if isinstance(x, h5py.Dataset)}
    dims = {**outer, **{x.id: name for name, x in arrays.items() if x.is_scale}}
    variables = {}
    for name, array in arrays.items():
        if array.id not in dims:
            scales = array.attrs["DIMENSION_LIST"] if array.ndim else ()
            own = [dims[h5py.h5r.dereference(each[-1], group.id)] for each in scales]
        elif _UNLABELLED in _text(array.attrs.get("NAME", "")):
            continue
        else:
            own = [name]
        variables[name.removeprefix(_NOT_LABELS)] = own, _values(array), _attributes(array)
    coded = xr.Dataset(variables, attrs=_attributes(group))
    yield group.name, xr.decode_cf(coded).compute().drop_encoding()
    for name in members:
        if name not in arrays:
            yield from _datasets(members[name], dims)


def _values(array: h5py.Dataset) -> Any:
    if array.dtype.kind != "O":
        return array[()]
    return np.array(array.asstr()[()], str)


def _attributes(owner: h5py.HLObject) -> dict[str, Any]:
    stored = owner.attrs
    found = {name: _text(stored[name]) for name in stored if name not in _HIDDEN}
    return {name: x[0] if np.shape(x) == (1,) else x for name, x in found.items()}


def _text(value: Any) -> Any:
    if isinstance(value, h5py.Empty):
        return ""
    return value.decode() if isinstance(value, bytes) else value
