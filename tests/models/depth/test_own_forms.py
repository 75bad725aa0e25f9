"""A depth model of one's own gets both directions, both ends, and a weight among the forms."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pymc as pm
import pytest
from depth_fits import FADE, ONE_WAY, assert_covers, fitted
from helpers import short_chains
from scipy.special import softmax

import rankdepth as rd
from rankdepth.inference.uncompiled import uncompiled
from rankdepth.user_code import import_named

EXAMPLES = Path(__file__).parents[3] / "examples"
log_logistic, monotone = (
    import_named(f"own_models.py:{name}", EXAMPLES) for name in ("log_logistic", "monotone")
)


@pytest.fixture(scope="module")
def weighed():
    return fitted(FADE.data, extra_forms={"mine": log_logistic})


@pytest.mark.slow
def test_the_weights_follow_from_the_evidence_by_bayes_rule(weighed):
    table = weighed.form_table(name="other")
    built_in = ["cliff over noise", "cliff over background", "fade over background"]
    assert table.index.tolist() == [*built_in, "mine", "no agreement"]
    assert table.columns.tolist() == ["prior", "log_evidence", "log_evidence_se", "weight", "k"]
    assert table["prior"].tolist() == pytest.approx(np.array([3, 1, 12, 12, 28]) / 56)
    rule = softmax(np.log(table["prior"]) + table["log_evidence"])
    assert table["weight"].tolist() == pytest.approx(rule, abs=1e-3)
    assert "steepness" in weighed.to_arviz(form="mine")["posterior"]
    assert_covers(weighed, FADE.truth["k"])
    assert "'mine'" in weighed.methods


@pytest.mark.slow
def test_a_saved_mixture_gives_every_table_and_figure_with_no_code(weighed, tmp_path):
    again = rd.load(weighed.save(tmp_path / "fit.nc"))
    assert again.to_dict() == weighed.to_dict()
    assert again.tables()["forms"].equals(weighed.form_table())
    assert all(make().get_suptitle() for make in again.figures().values())
    assert set(again.predictive_check()["verdict"]) == {"consistent with the model"}


def test_alone_it_gets_both_directions_and_both_ends(effort, tmp_path):
    lists, truth = rd.simulate.effects(
        3000, 500, effect=("norm", 3.5, 1), signs="shared", random_seed=1
    )
    fit = fitted(lists, pymc_model=log_logistic, **effort)
    assert fit.ends == ("top", "bottom")
    for end in fit.ends:
        assert_covers(fit, truth["k"], end)
    assert len(fit.k_by_list) == 2
    assert fit.form_table()["weight"].to_dict() == {"own": 1}
    again = rd.load(fit.save(tmp_path / "fit.nc")).with_pymc_model(log_logistic)
    assert again.with_prior(5).group("prior")["k"].size == 5
    assert np.isfinite(again.with_log_likelihood().group("log_likelihood")["penalty"]).all()


@pytest.mark.slow
def test_alone_it_gets_ties_and_top_k_lists_of_unequal_length(effort):
    ranks = FADE.data.ranks
    tops = {
        n: ranks[n].sort_values().index[:size] for n, size in zip(ranks, (500, 700), strict=True)
    }
    for lists in (
        rd.Rankings.from_ranks((ranks / 15).round()),
        rd.Rankings.from_orders(tops, n_items=2000),
    ):
        assert_covers(
            fitted(lists, pymc_model=log_logistic, reference="both", **effort), FADE.truth["k"]
        )


@pytest.mark.slow
def test_it_finds_no_head_in_unrelated_lists(effort):
    lists = rd.simulate.multistage(500, random_seed=1).data
    assert fitted(lists, extra_forms={"mine": log_logistic}, **effort).k == 0


@pytest.mark.slow
def test_lists_drawn_from_the_users_shape_favour_it(effort):
    same = rd.Rankings.from_orders({"reference": range(8000), "other": range(8000)})
    truth = {"steepness": 0.7, "midpoint": [500.0], "scatter": [0.3], "stray": [1e-3]}
    truth["curve"] = -1 - 0.3 * rd.blocks.picks(same).log_stage[None]
    truth["background_strength"] = np.zeros((1, 32))
    fixed = pm.do(log_logistic(same), {name: np.array(value) for name, value in truth.items()})
    order = rd.order_from_penalties(pm.draw(fixed["penalty"], random_seed=1, mode=uncompiled()))
    lists = rd.Rankings.from_orders({"reference": range(8000), "other": order})
    fit = fitted(lists, extra_forms={"mine": log_logistic}, shape="fade", **ONE_WAY, **effort)
    assert fit.form_table().at["mine", "weight"] > 0.5
    steepness = fit.to_arviz(form="mine")["posterior"]["steepness"]
    assert float(steepness.median()) == pytest.approx(0.7, abs=4 * float(steepness.std()))


@pytest.mark.slow
def test_a_monotone_curve_with_its_own_midpoint_and_correlation_gets_the_same_k(effort):
    def own(lists):
        picks = rd.blocks.picks(lists, shape="fade", tail="background")
        with pm.Model(coords=picks.coords) as model:
            curve = pm.Normal("level", -1, 2) - pm.HalfNormal("drop") * picks.log_stage
            parts = {"midpoint": pm.LogNormal("reach", 4, 2), "correlation": pm.Beta("rho", 2, 4)}
            rd.blocks.observe_picks(picks, curve, **parts)
        return model

    for model in (own(FADE.data), monotone):
        fit = fitted(FADE.data, pymc_model=model, end="top", **effort)
        assert_covers(fit, FADE.truth["k"])
        assert np.array_equal(fit.depth_draws(agreement=0.5), fit.data["posterior"]["k"])
        assert all(len(table) for table in fit.tables().values())
    assert np.all(fit.data["posterior"]["curve"].diff("curve_stage") <= 0)


@pytest.mark.slow
def test_a_function_that_names_its_reference_keeps_it_and_one_for_many_lists_takes_them_all():
    short = {"draws": 20, "tune": 50, "chains": 1, "progressbar": False}
    two, three = (rd.simulate.multistage(60, k, random_seed=1).data for k in (20, [15, 25]))
    with short_chains():
        named = rd.bayes_depth(
            two, pymc_model=partial(rd.build_depth_model, reference="other"), **short
        )
        many = rd.bayes_depth(three, pymc_model=rd.build_depth_model, **short)
    assert named.k_by_list.index.tolist() == ["reference"]
    assert many.k_by_list.tolist() == pytest.approx([15, 25], abs=4)


@pytest.mark.slow
def test_a_cliff_takes_one_share_of_strays_for_all_lists(effort):
    def one_share(lists):
        picks = rd.blocks.picks(lists)
        with pm.Model(coords=picks.coords) as model:
            curve = rd.blocks.spline_curve(picks)
            rd.blocks.observe_picks(picks, curve, stray=pm.Beta("stray", 1, 9))
        return model

    fit = fitted(
        rd.simulate.multistage(120, 40, random_seed=1).data, pymc_model=one_share, **effort
    )
    assert_covers(fit, 40)
    assert len(fit.predictive_check()) == 2


def test_the_command_weighs_it(cli, tmp_path):
    FADE.data.scores.to_csv(path := tmp_path / "lists.csv")
    flags = ["--extra-forms", f"{EXAMPLES / 'own_models.py'}:log_logistic", "--shape", "fade"]
    done = cli("depth", path, "--item", "item", "--draws", 50, "--tune", 50, "--json", *flags)
    assert "log_logistic" in json.dumps(json.loads(done.stdout)["bayes"]["forms"])


def from_scratch(lists):
    stage = np.arange(1, lists.n_items)
    with pm.Model(coords={"stage": stage}) as model:
        theta = pm.Deterministic(
            "theta", pm.math.sigmoid(pm.Uniform("k", 1, 99) - stage), dims="stage"
        )
        rd.stage_penalty("v", theta, lists.n_items + 1 - stage, observed=0 * stage)
    return model


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extra_forms": [log_logistic]}, "map names"),
        ({"extra_forms": {"fade over noise": log_logistic}}, "name of its own"),
        ({"extra_forms": {"a": log_logistic}, "pymc_model": log_logistic}, "fitted alone"),
        ({"extra_forms": {"a": from_scratch}}, "observe_picks"),
        ({"extra_forms": {"a": partial(rd.build_depth_model, floor=2)}}, "floor of 2"),
        ({"pymc_model": pm.Model(), "reference": "both"}, "give a function"),
        ({"pymc_model": from_scratch, "floor": 3}, "has no floor"),
    ],
)
def test_what_cannot_be_done_is_named(options, message):
    with pytest.raises(rd.InputError, match=message):
        fitted(FADE.data, **options)


@pytest.mark.parametrize(
    ("shape", "parts", "message"),
    [
        ("fade", {"fall": lambda ratio: 2 * 0.5**ratio}, "from 0 to 1"),
        ("fade", {"correlation": 0.5}, 'tail="noise"'),
        ("cliff", {"fall": lambda ratio: 0.5**ratio}, 'shape="cliff"'),
    ],
)
def test_a_part_that_makes_no_sense_is_refused(shape, parts, message):
    picks = rd.blocks.picks(FADE.data, shape=shape)
    with pm.Model(coords=picks.coords), pytest.raises(rd.InputError, match=message):
        rd.blocks.observe_picks(picks, -picks.log_stage, **parts)
