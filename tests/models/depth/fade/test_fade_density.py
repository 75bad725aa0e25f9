"""The fade's law against simulation, and its pooled likelihood against that of single picks."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from helpers import pymc_logp
from scipy import stats

import rankdepth as rd
from rankdepth.data.references import stages_of
from rankdepth.inference.density import label_draws
from rankdepth.inference.uncompiled import uncompiled
from rankdepth.models.depth.draws import draws_of
from rankdepth.models.depth.law import Law, chances, draw_picks
from rankdepth.models.depth.model import model_of
from rankdepth.models.depth.picks import steepest_fall
from rankdepth.models.depth.target import Form, fade_target, with_blocks

EFFECTS = rd.simulate.effects(400, 80, correlation=0.3, random_seed=1).data
CASES = {
    "plain": EFFECTS,
    "ties": rd.Rankings.from_ranks((EFFECTS.ranks / 7).round()),
    "top-k": rd.simulate.multistage(3000, 40, start=0.1, stop=0.03, top=90, random_seed=1).data,
}


def picks_of(lists, tail="background"):
    return rd.blocks.picks(lists, shape="fade", tail=tail)


def test_the_head_is_the_papers_model_with_a_gamma_distributed_theta():
    rng, shape = np.random.default_rng(0), 0.25 + 1 / 0.8
    u = rng.exponential(1 / rng.gamma(shape, 20 / shape, 50_000))
    assert stats.kstest(u[u < 1], lambda x: sum(Law(1.0, 20.0, 0.8).below(x))).pvalue > 0.001


@pytest.mark.parametrize("background", [-4.0, 0.0, 3.0])
def test_drawn_picks_follow_the_law(background):
    law = Law(0.4, 20.0, 0.8, 0.05, background, 1.5, (0.3, -2.0))
    expected = np.add(*chances(law, np.arange(30) / 30, np.arange(1, 31) / 30))
    drawn = draw_picks(law, np.full(50_000, 30), np.random.default_rng(0).random(50_000))
    assert expected.sum() == pytest.approx(1)
    assert expected.min() > 1e-4
    assert stats.chisquare(np.bincount(drawn), expected * 50_000).pvalue > 0.001


@pytest.mark.slow
@pytest.mark.parametrize("fall", [None, lambda ratio: 1 / (1 + ratio**4)])
@pytest.mark.parametrize("case", [*CASES, "many"])
def test_a_result_reads_the_draws_as_the_graph_does(case, fall):
    many = rd.simulate.multistage(60, [10, 20], random_seed=1).data
    picks = picks_of(CASES.get(case, many))
    with pm.Model(coords=picks.coords) as model:
        rd.blocks.observe_picks(picks, rd.blocks.spline_curve(picks), fall=fall)
    named = model.unobserved_RVs
    by_pick = pm.logp(model["penalty"], pytensor.shared(picks.joined("low")), warn_rvs=False)
    with np.errstate(all="ignore"):
        exact, *drawn = pm.draw([by_pick, *named], random_seed=3, mode=uncompiled())
    arrays = {each.name: x[None, None] for each, x in zip(named, drawn, strict=True)}
    draws = label_draws(arrays, model.named_vars_to_dims, model.coords)
    data = with_blocks(Form("", picks, model), draws)
    lists = [draws_of(data, stages, i) for i, stages in enumerate(picks.lists)]
    assert sum(own.log_likelihood(np.array([0])).sum() for own in lists) == pytest.approx(exact)


@pytest.mark.parametrize("case", CASES)
def test_the_compiled_density_is_the_public_models(case):
    picks = picks_of(CASES[case])
    target, model = fade_target(Form("", picks)), model_of(picks)
    point = target.modes[0].point + np.random.default_rng(0).normal(
        0, 0.1, len(target.modes[0].point)
    )
    places, start = target.density.layout.places, model.initial_point()
    values = {
        value.name: point[places[each.name]].reshape(start[value.name].shape)
        for each, value in zip(model.free_RVs, model.value_vars, strict=True)
    }
    with np.errstate(all="ignore"):
        assert target.density(point)[0] == pytest.approx(pymc_logp(model)(values), abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("listed", [None, 2000])
def test_counting_in_cells_moves_the_midpoint_by_less_than_its_error(listed):
    """Over one sd, the exact likelihood's extra rise is the shift of the estimate, in sds."""
    ranks = rd.simulate.effects(20_000, 1200, correlation=0.3, random_seed=1).data.ranks
    orders = {name: own.sort_values().index[:listed] for name, own in ranks.items()}
    target = fade_target(Form("", picks_of(rd.Rankings.from_orders(orders, n_items=20_000))))
    point, root, _ = target.modes[0]
    row = root[target.density.layout.places["midpoint_place"].start]
    along = root @ row / np.linalg.norm(row)
    assert abs(np.diff(target.pooling_error(point + np.outer([-0.5, 0.5], along))).item()) < 1


@pytest.mark.slow
@pytest.mark.parametrize(("n", "k"), [(300, 20), (5000, 400), (100_000, 7000)])
def test_the_steepest_fall_is_found_with_no_model(n, k):
    lists = rd.simulate.effects(n, k, effect=("uniform", 5, 4), random_seed=1).data
    stage, spread = steepest_fall(stages_of(lists))
    assert abs(stage - k) <= 2 + 0.02 * k
    assert spread < 2 + 0.02 * k
