"""The three ways to a density's integral, and chains that go on."""

import numpy as np
import pymc as pm
import pytest

from rankdepth.inference.compiling import density_of
from rankdepth.inference.density import Effort
from rankdepth.inference.evidence import bridge_evidence, laplace_evidence, log_evidence
from rankdepth.inference.fit import run_chains
from rankdepth.inference.modes import major_modes


@pytest.fixture(scope="module")
def skewed():
    """A prior in 30 dimensions, times e³. Its log integral is 3."""
    with pm.Model() as model:
        pm.Gamma("x", 2, np.geomspace(0.1, 10, 30))
        pm.Potential("factor", pm.math.constant(3.0))
    density = density_of(model)
    return density, major_modes(density, [density.layout.start])


def chains(skewed, effort, seed=0, go_on=None):
    return run_chains(*skewed, effort, np.random.default_rng(seed), lambda _: None, (), go_on)


@pytest.mark.slow
def test_the_bridge_has_the_error_that_it_states_and_is_the_best(skewed):
    found = []
    for seed in range(8):
        points, stats = chains(skewed, Effort(500, 150, 4, 0.85), seed)
        found.append(
            bridge_evidence(skewed[0], points, stats["lp"].values, np.random.default_rng(seed))
        )
    values, errors = np.transpose(found)
    assert 0.3 < np.sqrt(np.mean(((values - 3) / errors) ** 2)) < 2
    assert errors.max() < 0.1
    weighted = log_evidence(*skewed, np.random.default_rng(0))
    assert weighted.value == pytest.approx(3, abs=4 * weighted.error)
    # Stirling's error for each coordinate.
    assert laplace_evidence(skewed[1]) == pytest.approx(3 - 30 / 24, abs=0.05)


@pytest.mark.slow
def test_chains_go_on_from_where_they_were_and_no_further_than_allowed(skewed):
    effort = Effort(100, 100, 2, 0.85, most_draws=300)
    short = chains(skewed, effort)[0]
    longer = chains(skewed, effort, go_on=lambda points, _: points.shape[1] < 200)[0]
    assert longer.shape[1] == 225
    assert np.array_equal(longer[:, :100], short)
    assert chains(skewed, effort, go_on=lambda *_: True)[1].sizes["draw"] == 300
