"""The two promises: released programs keep working, and saved results keep their numbers."""

import json

import pytest
import snapshots
import xarray as xr
from helpers import doubts_allowed

import rankdepth as rd

SURFACES = [json.loads(path.read_text()) for path in snapshots.SAVED.glob("*/surface.json")]
#: The count's upper end did not hold, and is now the number of items.
CORRECTED = {"summary/count_high"}


def test_every_released_name_and_argument_exists():
    now = snapshots.callables()
    for surface in SURFACES:
        for name in (name for name in surface if name != "flags" and name[0] != "-"):
            positional = [each[0] for each in surface[name] if each[1].startswith("POSITIONAL")]
            assert [each[0] for each in now[name]][: len(positional)] == positional, name
            assert all(each in now[name] for each in surface[name]), name
            added = [each for each in now[name] if each not in surface[name]]
            assert all(has_default for _, _, has_default in added), name


def test_every_released_flag_exists():
    assert {flag for surface in SURFACES for flag in surface["flags"]} <= set(snapshots.flags())


@pytest.mark.parametrize("command", snapshots.COMMANDS)
def test_every_released_json_key_is_printed(command):
    released = {key for surface in SURFACES for key in surface[f"--json {command}"]}
    assert released - set(snapshots.json_keys(command)) == set()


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
        if name in CORRECTED:
            continue
        close = [pytest.approx(x, rel=1e-6, abs=1e-8) if isinstance(x, float) else x for x in then]
        assert now[name] == close, name
