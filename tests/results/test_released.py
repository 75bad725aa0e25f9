"""What a release saved opens whole, and keeps its numbers."""

import json

import pytest
import snapshots
import xarray as xr
from helpers import doubts_allowed

import rankdepth as rd

#: No file holds the first. It was an upper end for the count of real items, which has none. The
#: second marked the rows of a depth's summary that were of other floors, which no fit now has.
WITHDRAWN = {"summary/count_high", "summary/floor"}


def assert_same_depth_numbers(name, now, then, pinned):
    """K and all else that a file holds must stay exact. What is worked out from draws may move."""
    table, column = name.split("/")
    if table == "summary" and "summary/floor" in pinned:
        then = [
            x
            for x, floor in zip(then, pinned["summary/floor"], strict=True)
            if floor == pinned["summary/floor"][0]
        ]
        then = ["(median list)" if x == "(population)" else x for x in then]
    if table == "forms":
        # A form that the fit passed over was weighed on opening, by a model that is gone.
        then = [None if new is None else old for new, old in zip(now, then, strict=True)]
    if table.startswith("check") and column != "part":
        return
    tolerance = {"rel": 1e-6, "abs": 1e-8}
    if table.startswith("band") and column != "stage":
        # With fades, a band was of every other draw. Only in the head is that much the same.
        head = slice(10)
        assert now[head] == pytest.approx(then[head], rel=0.3, abs=0.02), name
        return
    if table == "differences":
        # Two depths were taken to share a part of their error.
        tolerance = {"abs": 0.02 if column == "p_deeper" else 3}
    if column == "problem":
        then = [text.removesuffix("; not determined") for text in then]
    if table.startswith("depth_at"):
        tolerance, then = {"abs": 2}, list(map(float, then))
    if column == "p_stray":
        # It is a mean over some of the draws, and those of a fade were cut short at its midpoint.
        tolerance = {"abs": 0.05}
    if table == "log_likelihood":
        tolerance = {"abs": 1e-4}
    assert now == [pytest.approx(x, **tolerance) if isinstance(x, float) else x for x in then], name


def assert_holds(new, saved):
    for name, group in saved.children.items():
        for variable, values in group.data_vars.items():
            assert new[name].dataset[variable].variable.equals(values.variable)
        assert_holds(new[name], group)


@pytest.mark.parametrize(
    "path", sorted(snapshots.SAVED.glob("*/*.nc")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_a_saved_result_opens_whole_with_its_numbers(path, tmp_path):
    result = rd.load(path)
    assert result.kind == path.stem.split("-")[0]
    assert result.answer
    assert all(make().get_suptitle() for make in result.figures().values())
    with xr.open_datatree(path, engine="h5netcdf") as saved:
        assert_holds(result.data, saved)
    with doubts_allowed():
        now = snapshots.numbers(rd.load(result.save(tmp_path / "again.nc")))
    pinned = json.loads(path.with_suffix(".json").read_text())
    for name, then in pinned.items():
        if name in WITHDRAWN:
            continue
        if result.kind in ("bayes_depth", "depth_by_group"):
            assert_same_depth_numbers(name, now[name], then, pinned)
            continue
        close = [pytest.approx(x, rel=1e-6, abs=1e-8) if isinstance(x, float) else x for x in then]
        assert now[name] == close, name


def test_an_earlier_depth_says_which_definition_it_has():
    fade, cliff = (
        rd.load(snapshots.SAVED / f"{n}.nc")
        for n in ("3/bayes_depth-fade-both-ways", "1/bayes_depth-top-k")
    )
    assert "K is an earlier release's: the midpoint" in fade.answer
    assert "K is the changepoint" in cliff.methods
    assert "penalty" in cliff.pymc_model.named_vars
    with pytest.raises(rd.InputError, match="now gone"):
        fade.pymc_model  # noqa: B018
