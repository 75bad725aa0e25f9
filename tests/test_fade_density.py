"""The fade's equations against simulation, and its accelerator against them."""

import numba
import numpy as np
import pandas as pd
import pytest
from helpers import numeric_gradient, pymc_logp
from scipy import special, stats

import rankdepth as rd
from rankdepth.inference import vector_math
from rankdepth.inference.modes import log_evidence, major_modes
from rankdepth.models.depth import copula, fade
from rankdepth.models.depth.fade_accelerator.density import fade_density
from rankdepth.models.depth.fade_accelerator.sample import cells_near, fade_modes
from rankdepth.models.depth.fade_cells import Cells, fade_cells
from rankdepth.models.depth.model import model_of
from rankdepth.models.depth.points import centre_logit, log_scatter
from rankdepth.models.depth.references import depth_options

EFFECTS = rd.simulate.effects(400, 80, correlation=0.3, random_seed=1).data
ROUNDED = rd.Rankings.from_ranks((EFFECTS.ranks / 7).round())
TOPS = rd.simulate.multistage(3000, 40, start=0.1, stop=0.03, top=90, random_seed=1).data
CASES = {
    "noise": (EFFECTS, "noise", None),
    "copula": (EFFECTS, "background", None),
    "cut": (EFFECTS, "background", 200),
    "ties": (ROUNDED, "background", None),
    "top-k": (TOPS, "background", None),
    "many": (rd.simulate.effects(200, 40, scales=(1, 1, 1), random_seed=1).data, "noise", None),
}


def spec_of(lists, tail, cut):
    return depth_options(lists, None, tail, None, True, None, "fade").spec(lists, cut)


def test_the_vector_functions_equal_the_librarys():
    @numba.njit
    def each(x):
        density = vector_math.normal_density(x)
        return vector_math.exp(x), vector_math.log(x * x), vector_math.normal_tail(x, density)

    x = np.linspace(-25, 25, 1000)
    expected = np.column_stack([np.exp(x), np.log(x * x), special.ndtr(-x)])
    assert np.array([each(own) for own in x]) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("rho", [0.3, 0.9])
def test_a_gaussian_copulas_penalties_have_the_backgrounds_distribution(rho):
    lists = rd.simulate.copula(40_000, "gaussian", tau=2 / np.pi * np.arcsin(rho), random_seed=1)
    places, _, _, low, high = Cells.exact(spec_of(lists.data, "background", None).lists[0])
    levels = 1 - copula.beyond(places.left(), (low + high) / 2, places.left(), rho)
    for part in np.array_split(levels, 4):
        assert stats.kstest(part, "uniform").pvalue > 0.001


@pytest.mark.parametrize("within", [1.0, 0.4])
def test_drawn_picks_follow_the_log_probability(within):
    places = fade.Places(*np.array([[90.0], [30.0], [400.0], [within], [1.0]]))
    own = fade.Fade(midpoint=100, width=0.3, decay=1.2, scatter=0.8, stray=0.1, correlation=0.6)
    chances = np.exp(fade.pick_logp(places, np.arange(30) / 30, np.arange(1, 31) / 30, 20.0, own))
    drawn = fade.draw_picks(places, np.full(50_000, 20.0), own, np.random.default_rng(0))
    assert chances.sum() == pytest.approx(1)
    assert stats.chisquare(np.bincount(drawn), chances * 50_000).pvalue > 0.001
    assert fade.pick_cdf(places, np.arange(1, 31) / 30, 20.0, own) == pytest.approx(
        chances.cumsum()
    )


@pytest.mark.parametrize("case", CASES)
def test_the_accelerator_is_the_pymc_model_and_has_its_gradient(case):
    spec = spec_of(*CASES[case])
    mode, model = fade_modes(spec)[0], model_of(spec)
    density = fade_density(spec, cells_near(spec, mode.point))
    point = mode.point + np.random.default_rng(0).normal(0, 0.1, spec.size)
    expected, gradient = density(point)
    assert gradient == pytest.approx(numeric_gradient(density, point), abs=1e-4)

    values, places = {}, {"log_midpoint": "midpoint", "correlation": "background"}
    for variable, value in zip(model.free_RVs, model.value_vars, strict=True):
        name = places.get(variable.name, variable.name)
        part = point[spec.layout[name.removesuffix("_variance")]]
        if name == "scatter":
            values[value.name] = log_scatter(part)
            expected -= np.log((log_scatter(part + 1e-7) - log_scatter(part)) / 1e-7).sum()
        elif name == "depth_centre":
            values[value.name] = centre_logit(spec, point[None])[0]
            expected -= point[spec.layout["depth_spread"]][0]
        elif name in spec.layout:
            values[value.name] = part.reshape(variable.shape.eval(mode="FAST_COMPILE"))
        else:
            alpha, beta = spec.priors[name]["alpha"], spec.priors[name]["beta"]
            given = stats.invgamma(alpha + len(part) / 2, scale=beta + part @ part / 2)
            values[value.name], expected = np.log(0.1), expected + given.logpdf(0.1) + np.log(0.1)
    expected += sum(np.log(stages.width / stages.remaining).sum() for stages in spec.lists)
    with np.errstate(all="ignore"):
        assert pymc_logp(model)(values) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("listed", [None, 2000])
def test_counting_in_cells_moves_no_estimate_by_much_of_its_error(listed):
    ranks = rd.simulate.effects(20_000, 1200, correlation=0.3, random_seed=1).data.ranks
    orders = {name: own.sort_values().index[:listed] for name, own in ranks.items()}
    spec = spec_of(rd.Rankings.from_orders(orders, n_items=20_000), "background", None)
    pooled = fade_modes(spec)[0]
    exact = major_modes(fade_density(spec, [Cells.exact(spec.lists[0])]), [pooled.point])[0]
    for name in ("midpoint", "background"):
        at = spec.layout[name].start
        assert abs(pooled.point[at] - exact.point[at]) < np.linalg.norm(pooled.root[at])
    assert len(fade_cells(spec.lists[0]).picks) < 600


def test_importance_sampling_finds_a_known_integral():
    """Two heavy-tailed bumps of mass 2 and 1, where Laplace's method is off by a third or more."""
    bumps = [stats.multivariate_t(np.full(8, at), sd**2, df=6) for at, sd in ((0, 1), (9, 0.5))]

    def logp(point):
        return np.logaddexp(np.log(2) + bumps[0].logpdf(point), bumps[1].logpdf(point)), None

    def density(point):
        return logp(point)[0], numeric_gradient(logp, point)

    modes = major_modes(density, [np.ones(8), np.full(8, 8.5)])
    found = pd.Series([log_evidence(logp, modes, np.random.default_rng(i)) for i in range(8)])
    assert found.std() < 0.2
    assert found.mean() == pytest.approx(np.log(3), abs=4 * found.sem())
