import numpy as np
import pytest
import xarray as xr
from arviz_stats.base import array_stats
from scipy import signal, stats

from rankdepth.inference.diagnostics import diagnose, r_hat_and_ess
from rankdepth.ranks import average_ranks

DIMS, SHAPE = ("chain", "draw"), (4, 1000)


def checks(x=None, **given):
    rng = np.random.default_rng(0)
    healthy = {
        "diverging": np.zeros(SHAPE, bool),
        "energy": rng.normal(size=SHAPE),
        "tree_depth": np.full(SHAPE, 4),
    }
    return diagnose(
        xr.Dataset({"x": (DIMS, rng.normal(size=SHAPE) if x is None else x)}),
        xr.Dataset({name: (DIMS, values) for name, values in (healthy | given).items()}),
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
    assert "E-BFMI" in checks(energy=walk).findings[0].text
    assert "cut short in 100%" in checks(tree_depth=np.full(SHAPE, 10)).findings[0].text


@pytest.mark.parametrize("shape", [(4, 1000), (2, 101), (3, 10)])
def test_r_hat_and_the_sample_size_are_arvizs(shape):
    noise = np.random.default_rng(0).normal(size=shape)
    chains = [signal.lfilter([1], [1, -rho], noise) for rho in (0, 0.9, -0.6, 0.999)]
    draws = np.array(
        [*chains, noise.round(), noise > 1, noise * np.arange(1, len(noise) + 1)[:, None]]
    )
    r_hat, ess = r_hat_and_ess(draws)
    tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
    assert r_hat == pytest.approx(array_stats.rhat(draws))
    assert ess == pytest.approx(np.minimum(array_stats.ess(draws), tail))


def test_average_ranks_are_scipys():
    scores = np.random.default_rng(0).integers(5, size=(20, 9)).astype(float)
    assert np.array_equal(average_ranks(scores), stats.rankdata(-scores, axis=1))
