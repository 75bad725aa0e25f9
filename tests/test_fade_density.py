"""The fade's equations against simulation, and its pooled likelihood against them."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from helpers import pymc_logp
from scipy import stats

import rankdepth as rd
from rankdepth.inference.uncompiled import uncompiled
from rankdepth.models.depth import copula, fade
from rankdepth.models.depth.fade_cells import Cells, fade_cells
from rankdepth.models.depth.fade_fit import FadeFit
from rankdepth.models.depth.model import model_of
from rankdepth.models.depth.pooling import steepest_fall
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


def by_the_equations(spec, values, pool):
    """The log-likelihood in NumPy, from the named variables of one draw."""
    fades, total = fade.fades_of(values, (1, len(spec.lists))), spec.uniform_logp
    for i, cells in enumerate(map(pool, spec.lists)):
        excess = cells.places.remaining * np.exp(
            spec.curve_at(values["curve"][0, i], cells.places.stage)
        )
        total += cells.log_ratio((spec.floor + excess)[cells.block], fades.rows((slice(1), i)))[0]
    return total


def logistic(ratio):
    return 1 / (1 + ratio**4)


@pytest.mark.parametrize(
    ("case", "fall"), [*((case, None) for case in CASES), ("cut", logistic), ("many", logistic)]
)
def test_the_graph_follows_the_equations_for_the_observed_picks_and_for_others(case, fall):
    spec = spec_of(*CASES[case])
    with pm.Model(coords=spec.coords) as model:
        rd.blocks.observe_picks(spec, pm.Normal("level", -1) - spec.log_stage, fall=fall)
    named, observed = model.unobserved_RVs, spec.joined("low")
    logps = [
        pm.logp(model["penalty"], x, warn_rvs=False) for x in (observed, pytensor.shared(observed))
    ]
    with np.errstate(all="ignore"):
        pooled, exact, *drawn = pm.draw([*logps, *named], random_seed=3, mode=uncompiled())
    values = {each.name: x[None] for each, x in zip(named, drawn, strict=True)}
    assert pooled == pytest.approx(by_the_equations(spec, values, fade_cells), abs=1e-4)
    assert exact == pytest.approx(by_the_equations(spec, values, Cells.exact), abs=1e-4)


@pytest.mark.parametrize("case", ["noise", "copula", "cut", "ties", "top-k"])
def test_the_compiled_density_is_the_public_models(case):
    """Over noise, the compiled one has a spare correlation, which only follows its prior."""
    spec = spec_of(*CASES[case])
    fit, model = FadeFit(spec), model_of(spec)
    point = fit.modes[0].point + np.random.default_rng(0).normal(0, 0.1, len(fit.modes[0].point))
    places, start = fit.density.layout.places, model.initial_point()
    pairs = zip(model.free_RVs, model.value_vars, strict=True)
    values = {
        value.name: point[places[each.name]].reshape(start[value.name].shape)
        for each, value in pairs
    }
    rho = fit.density.values(point[None])["correlation"].item()
    spare = np.log(stats.beta(2, 4).pdf(rho) * rho * (1 - rho)) * (not spec.background)
    with np.errstate(all="ignore"):
        assert fit.density(point)[0] == pytest.approx(pymc_logp(model)(values) + spare, abs=1e-5)


def test_a_tabulated_fall_is_its_function():
    own, stage = fade.Fade(100.0, 0, 0, 1, 0, 0, logistic(fade.RATIOS)[None]), np.arange(1000) + 0.5
    share, passed = fade.in_head(fade.Places(stage[None], *np.ones((4, 1000))), own)
    gone = 1 - logistic(stage / 100)
    assert share[0] == pytest.approx(logistic(stage / 100), abs=0.004)
    assert passed[0] == pytest.approx(gone.cumsum() - gone / 2, abs=0.5)
    with np.errstate(all="ignore"):
        found = fade.stage_of_share(np.array([[0.8]]), own._replace(decay=1.0)).item()
    assert found == pytest.approx(100 / 4**0.25, rel=0.01)


@pytest.mark.parametrize("listed", [None, 2000])
def test_counting_in_cells_moves_no_estimate_by_much_of_its_error(listed):
    """Over one sd, the exact likelihood's extra rise is the shift of the estimate, in sds."""
    ranks = rd.simulate.effects(20_000, 1200, correlation=0.3, random_seed=1).data.ranks
    orders = {name: own.sort_values().index[:listed] for name, own in ranks.items()}
    spec = spec_of(rd.Rankings.from_orders(orders, n_items=20_000), "background", None)
    fit = FadeFit(spec)
    (point, root, _), places = fit.modes[0], fit.density.layout.places
    for name in ("log_midpoint", "correlation"):
        along = root @ root[places[name].start] / np.linalg.norm(root[places[name].start])
        values = [fit.density.values(point[None] + side * along) for side in (-0.5, 0.5)]
        extra = [
            by_the_equations(spec, x, Cells.exact) - by_the_equations(spec, x, fade_cells)
            for x in values
        ]
        assert abs(extra[1] - extra[0]) < 1
    assert len(fade_cells(spec.lists[0]).picks) < 600


@pytest.mark.parametrize(("n", "k"), [(300, 20), (5000, 400), (100_000, 7000)])
def test_the_steepest_fall_is_found_with_no_model(n, k):
    lists = rd.simulate.effects(n, k, effect=("uniform", 5, 4), random_seed=1).data
    stage, spread = steepest_fall(spec_of(lists, "noise", None).lists[0])
    assert abs(stage - k) <= 2 + 0.02 * k
    assert spread < 2 + 0.02 * k
