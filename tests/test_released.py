"""What a release saved opens whole, and keeps its numbers."""

import json

import pytest
import snapshots
import xarray as xr
from helpers import doubts_allowed

import rankdepth as rd

#: No file holds this column. It was an upper end for the count of real items, which has none.
WITHDRAWN = {"summary/count_high"}


@pytest.mark.parametrize(
    "path", sorted(snapshots.SAVED.glob("*/*.nc")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_a_saved_result_opens_whole_with_its_numbers(path, tmp_path):
    result = rd.load(path)
    assert result.kind == path.stem.split("-")[0]
    assert result.answer
    assert all(make().get_suptitle() for make in result.figures().values())
    with xr.open_datatree(path, engine="h5netcdf") as saved:
        for name, group in saved.children.items():
            for variable, values in group.data_vars.items():
                assert result.group(name)[variable].variable.equals(values.variable)
    with doubts_allowed():
        now = snapshots.numbers(rd.load(result.save(tmp_path / "again.nc")))
    for name, then in json.loads(path.with_suffix(".json").read_text()).items():
        if name in WITHDRAWN:
            continue
        close = [pytest.approx(x, rel=1e-6, abs=1e-8) if isinstance(x, float) else x for x in then]
        assert now[name] == close, name
