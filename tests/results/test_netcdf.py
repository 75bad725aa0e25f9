"""The package's netCDF against xarray's own, which goes through h5netcdf."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from rankdepth.results.netcdf import from_netcdf, to_netcdf

SAVED = Path(__file__).parent.parent / "saved"


def by_xarray(content):
    with xr.open_datatree(io.BytesIO(content), engine="h5netcdf") as opened:
        return opened.map_over_datasets(lambda group: group.compute().drop_encoding())


def assert_same(ours, theirs):
    assert ours.groups == theirs.groups
    for one, other in zip(ours.subtree, theirs.subtree, strict=True):
        xr.testing.assert_identical(one.to_dataset(), other.to_dataset())
        assert list(one.data_vars) == list(other.data_vars)
        for name, variable in one.variables.items():
            expected = other.variables[name].dtype
            assert variable.dtype == expected or variable.dtype.kind == expected.kind == "U", name


@pytest.mark.slow
def test_every_kind_of_variable_is_read_as_xarray_reads_it():
    rng = np.random.default_rng(0)
    group = xr.Dataset(
        {
            "noise": (("chain", "item"), rng.normal(size=(4000, 3)).astype(np.float32)),
            "flag": ("item", [True, False, True]),
            "gap": ("item", [1.0, np.nan, np.inf]),
            "when": ("item", pd.to_datetime(["2020-01-01 10:30", None, "1880-05-01 00:00"])),
            "nothing": (("item", "none"), np.zeros((3, 0))),
            "no_words": ("none", np.array([], str)),
            "word": "ü",
            "yes": True,
            "chain": ("item", [3, 2, 1]),
        },
        {"item": np.array(["é", "", "1"], object), "place": ("item", [0.5, 1, 2]), "at": 3},
        {"text": "θ" * 100_000, "empty": "", "number": 4, "numbers": [1.5, 2.5]},
    )
    tree = xr.DataTree.from_dict({"a": group, "a/b": group[["gap"]], "c": xr.Dataset()})
    theirs = bytes(tree.to_netcdf(engine="h5netcdf"))
    assert_same(by_xarray(to_netcdf(tree)), by_xarray(theirs))
    assert_same(from_netcdf(to_netcdf(tree)), by_xarray(theirs))
    assert_same(from_netcdf(theirs), by_xarray(theirs))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["1/study", "1/elo", "2/bradley_terry-drift", "3/leaderboard"])
def test_saved_results_are_read_and_written_as_xarray_does(name):
    content = (SAVED / f"{name}.nc").read_bytes()
    theirs = by_xarray(content)
    assert_same(from_netcdf(content), theirs)
    assert_same(by_xarray(to_netcdf(theirs)), theirs)
