"""Coordinates that ease a wall, and chains that go on."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from rankdepth.inference.bending import allow_bending, bent
from rankdepth.inference.compiling import density_of
from rankdepth.inference.fit import Attempt, fit, plan_efforts, running
from rankdepth.inference.modes import one_mode


@pytest.fixture(scope="module")
def density():
    """The rate's posterior is Gamma(1.5, 1001)."""
    with pm.Model() as model:
        rate = pm.Gamma("rate", 1.5, 1)
        allow_bending(pm.Poisson("count", 1000 * rate, observed=0))
    return density_of(model)


def sampled(density, modes, attempts):
    with running(plan_efforts(None, None, 4, None, 1, attempts), 0, False) as run:
        return fit(density, run, "model", modes=modes)


@pytest.mark.slow
def test_a_knee_leaves_the_posterior_as_it_is(density):
    modes = one_mode(density)
    eased, moved = bent(density, modes, ["rate"])
    assert eased.values(moved[0].point[None])["rate"] == pytest.approx(1.5 / 1001, rel=0.02)
    assert eased(moved[0].point + 5)[0] > density(modes[0].point + 5)[0] + 100
    sample = sampled(eased, moved, [Attempt(2000, 200, 0.9, 2000)])
    below = stats.gamma.cdf(sample.posterior["rate"].values, 1.5, scale=1 / 1001)
    for level in (0.05, 0.5, 0.95):
        error = np.sqrt(level * (1 - level) / sample.diagnostics.ess)
        assert np.mean(below < level) == pytest.approx(level, abs=4 * error)


@pytest.mark.slow
def test_chains_that_are_only_too_short_go_on(density):
    attempts = [Attempt(60, 100, 0.95, 3000), Attempt(3000, 500, 0.99, 3000)]
    checks = sampled(density, one_mode(density), attempts).records["diagnostics"]
    assert checks["converged"]
    assert checks["tune"] == 100
    assert 60 < checks["draws"] < 3000
