import numpy as np
import pytest
import xarray as xr

from rankdepth.inference.diagnostics import diagnose

DIMS, SHAPE = ("chain", "draw"), (4, 1000)


def checks(x=None, **stats):
    rng = np.random.default_rng(0)
    healthy = {
        "diverging": np.zeros(SHAPE, bool),
        "energy": rng.normal(size=SHAPE),
        "tree_depth": np.full(SHAPE, 4),
    }
    return diagnose(
        xr.Dataset({"x": (DIMS, rng.normal(size=SHAPE) if x is None else x)}),
        xr.Dataset({name: (DIMS, values) for name, values in (healthy | stats).items()}),
    )


def test_a_healthy_sample_passes():
    assert checks().to_dict()["converged"]
    assert checks().e_bfmi == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_one_odd_draw_hides_no_disagreement(odd):
    x = np.random.default_rng(0).normal(10 * np.arange(4)[:, None], 1, SHAPE)
    x[0, 0] = odd
    assert checks(x).r_hat > 2


def test_one_nan_fails_a_sample_that_is_otherwise_good():
    x = np.random.default_rng(0).normal(size=SHAPE)
    x[0, 0] = np.nan
    assert checks(x).faults == ["some draws of x are not numbers"]


def test_a_creeping_energy_and_a_full_tree_are_faults():
    walk = np.random.default_rng(0).normal(size=SHAPE).cumsum(axis=1)
    assert "E-BFMI" in checks(energy=walk).warnings[0]
    assert "E-BFMI" in checks(energy_bottom=walk).warnings[0]
    assert "cut short in 100%" in checks(tree_depth=np.full(SHAPE, 10)).warnings[0]
