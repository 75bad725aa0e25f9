"""A depth model of one's own gets both directions, both ends, and a weight among the forms."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pymc as pm
import pytest
from helpers import DEPTH, doubts_allowed
from scipy.special import softmax

import rankdepth as rd
from rankdepth.inference.uncompiled import uncompiled
from rankdepth.models.depth.fade_fit import FadeFit
from rankdepth.user_code import import_named

EXAMPLES = Path(__file__).parent.parent / "examples"
log_logistic = import_named("own_models.py:log_logistic", EXAMPLES)
STRONG = {"n_items": 2000, "n_real": 200, "effect": ("norm", 3.5, 1)}
FADE = rd.simulate.effects(**STRONG, correlation=0.3, random_seed=1)
BUILT_IN = [
    f"{shape} over {tail}" for shape in ("cliff", "fade") for tail in ("noise", "background")
]


def quick(lists, **options):
    with doubts_allowed():
        return rd.bayes_depth(lists, **DEPTH | options)


def assert_covers(fit, truth, end="top"):
    low, high = fit.k_interval(0.999, end=end)
    assert low <= truth <= high
    assert fit.k_interval(end=end)[1] < 1.5 * truth


@pytest.fixture(scope="module")
def weighed():
    return quick(FADE.data, extra_forms={"mine": log_logistic}, reference="both", other_floors=[10])


def test_the_weights_follow_from_the_evidence_by_bayes_rule(weighed):
    table = weighed.form_table(name="other")
    assert table.index.tolist() == [*BUILT_IN, "mine"]
    assert table.columns.tolist() == ["prior", "log_evidence", "log_evidence_se", "weight", "k"]
    assert table["prior"].tolist() == pytest.approx(np.array([3, 1, 9, 3, 3]) / 19)
    rule = softmax(np.log(table["prior"]) + table["log_evidence"])
    assert table["weight"].tolist() == pytest.approx(rule, abs=1e-3)
    share = float((weighed.group("posterior")["steepness"] > 0).mean())
    assert share == pytest.approx(weighed.form_table().at["mine", "weight"], abs=0.08)
    assert_covers(weighed, FADE.truth["k"])
    assert "'mine'" in weighed.methods


def test_a_saved_mixture_gives_every_table_and_figure_with_no_code(weighed, tmp_path):
    again = rd.load(weighed.save(tmp_path / "fit.nc"))
    assert again.to_dict() == weighed.to_dict()
    assert again.tables()["forms"].equals(weighed.form_table())
    assert all(make().get_suptitle() for make in again.figures().values())
    assert set(again.predictive_check()["verdict"]) == {"consistent with the model"}


def test_a_copy_of_a_built_in_form_has_its_evidence():
    copy = partial(rd.build_depth_model, shape="fade", tail="background")
    table = quick(FADE.data, extra_forms={"copy": copy}, shape="fade").form_table()
    ours, theirs = table.loc["copy"], table.loc["fade over background"]
    error = np.hypot(ours["log_evidence_se"], theirs["log_evidence_se"])
    assert ours["log_evidence"] == pytest.approx(theirs["log_evidence"], abs=4 * error)
    assert ours["k"] == pytest.approx(theirs["k"], abs=1)


def test_lists_drawn_from_the_users_shape_favour_it():
    same = rd.Rankings.from_orders({"a": range(8000), "b": range(8000)})
    truth = {"steepness": 1.0, "midpoint": [500.0], "scatter": [0.3], "stray": [1e-3]}
    truth |= {"correlation": [0.1], "curve": -1 - 0.3 * rd.blocks.picks(same).log_stage[None]}
    fixed = pm.do(log_logistic(same), {name: np.array(value) for name, value in truth.items()})
    penalty = pm.draw(fixed["penalty"], random_seed=1, mode=uncompiled())
    lists = rd.Rankings.from_orders({"a": range(8000), "b": rd.order_from_penalties(penalty)})
    fit = quick(lists, extra_forms={"mine": log_logistic}, shape="fade")
    assert fit.form_table().at["mine", "weight"] > 0.9
    assert_covers(fit, 500)
    steepness = fit.group("posterior")["steepness"]
    assert float(steepness.median()) == pytest.approx(1, abs=4 * float(steepness.std()))


def test_alone_it_gets_both_directions_and_both_ends(tmp_path):
    lists, truth = rd.simulate.effects(
        3000, 500, effect=("norm", 3.5, 1), signs="shared", random_seed=1
    )
    fit = quick(lists, pymc_model=log_logistic, reference="both", end="both", other_floors=[10])
    for end in fit.ends:
        assert_covers(fit, truth["k"], end)
    assert len(fit.k_by_list) == 2
    assert fit.summary()["floor"].tolist() == [5, 5, 5, 10] * 2
    assert fit.form_table()["weight"].to_dict() == {"own": 1}
    again = rd.load(fit.save(tmp_path / "fit.nc")).with_pymc_model(log_logistic)
    assert again.with_prior(5).group("prior")["k"].size == 5
    assert np.isfinite(again.with_log_likelihood().group("log_likelihood")["penalty"]).all()


def test_alone_it_gets_ties_and_top_k_lists_of_unequal_length():
    ranks = FADE.data.ranks
    tops = {
        n: ranks[n].sort_values().index[:size] for n, size in zip(ranks, (500, 700), strict=True)
    }
    for lists in (
        rd.Rankings.from_ranks((ranks / 15).round()),
        rd.Rankings.from_orders(tops, n_items=2000),
    ):
        assert_covers(quick(lists, pymc_model=log_logistic, reference="both"), FADE.truth["k"])


def test_it_finds_no_head_in_unrelated_lists():
    lists = rd.simulate.multistage(500, random_seed=1).data
    assert quick(lists, extra_forms={"mine": log_logistic}).k == 0


def own_midpoint(lists):
    picks = rd.blocks.picks(lists, shape="fade", tail="background")
    with pm.Model(coords=picks.coords) as model:
        curve = pm.Normal("level", -1, 2) + pm.Normal("steepness", -0.5, 0.5) * picks.log_stage
        rd.blocks.observe_picks(picks, curve, midpoint=pm.LogNormal("reach", 2, 3))
    return model


def test_a_midpoint_of_ones_own_is_sought_at_every_depth():
    fit = FadeFit((model := own_midpoint(FADE.data))["penalty"].tag.picks, model)
    midpoints = fit.density.values(np.array(fit._starts()))["midpoint"]
    assert np.histogram(midpoints, [0, 5, 50, 300, 2000])[0].all()


def test_variables_of_one_name_in_two_forms_are_kept_apart():
    fit = quick(FADE.data, extra_forms={"a": own_midpoint, "b": own_midpoint}, shape="fade")
    draws = fit.group("posterior")
    assert "reach" not in draws
    for name in ("reach", "level"):
        assert draws[f"a_{name}"].any()
        assert not (draws[f"a_{name}"] * draws[f"b_{name}"]).any()


def test_a_cliff_takes_one_share_of_strays_for_all_lists():
    def one_share(lists):
        picks = rd.blocks.picks(lists)
        with pm.Model(coords=picks.coords) as model:
            curve = rd.blocks.spline_curve(picks)
            rd.blocks.observe_picks(picks, curve, stray=pm.Beta("stray", 1, 9))
        return model

    fit = quick(rd.simulate.multistage(120, 40, random_seed=1).data, pymc_model=one_share)
    assert_covers(fit, 40)
    assert len(fit.predictive_check()) == 2


def test_the_command_weighs_it(cli, tmp_path):
    FADE.data.scores.to_csv(path := tmp_path / "lists.csv")
    flags = ["--extra-forms", f"{EXAMPLES / 'own_models.py'}:log_logistic", "--shape", "fade"]
    done = cli("depth", path, "--item", "item", "--draws", 50, "--tune", 50, "--json", *flags)
    assert "log_logistic" in json.dumps(json.loads(done.stdout)["bayes"]["forms"])


def test_a_file_from_before_the_table_gets_one(root):
    fit = rd.load(root / "tests/saved/2/bayes_depth-fade-both-ways.nc")
    saved = fit.group("depth")["p_form"].values.ravel()
    assert fit.form_table()["weight"].tolist() == pytest.approx(saved, abs=0.2)


def from_scratch(lists):
    stage = np.arange(1, lists.n_items)
    with pm.Model(coords={"stage": stage}) as model:
        theta = pm.Deterministic(
            "theta", pm.math.sigmoid(pm.Uniform("k", 1, 99) - stage), dims="stage"
        )
        rd.stage_penalty("v", theta, lists.n_items + 1 - stage, observed=0 * stage)
    return model


def own_correlation(lists):
    picks = rd.blocks.picks(lists, shape="fade", tail="background")
    with pm.Model(coords=picks.coords) as model:
        rd.blocks.observe_picks(picks, rd.blocks.spline_curve(picks), correlation=0.05)
    return model


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extra_forms": [log_logistic]}, "map names"),
        ({"extra_forms": {"fade over noise": log_logistic}}, "name of its own"),
        ({"extra_forms": {"a": log_logistic}, "pymc_model": log_logistic}, "fitted alone"),
        ({"extra_forms": {"a": from_scratch}}, "observe_picks"),
        ({"extra_forms": {"a": partial(rd.build_depth_model, floor=2)}}, "floor of 2"),
        ({"extra_forms": {"a": own_correlation}}, "its own correlation"),
        ({"pymc_model": pm.Model(), "reference": "both"}, "give a function"),
        ({"pymc_model": from_scratch, "other_floors": [3]}, "has no floor"),
    ],
)
def test_what_cannot_be_done_is_named(options, message):
    with pytest.raises(rd.InputError, match=message):
        quick(FADE.data, **options)


@pytest.mark.parametrize(
    ("shape", "parts", "message"),
    [
        ("fade", {"fall": lambda ratio: 0.9**ratio}, "one half at 1"),
        ("fade", {"fall": lambda ratio: ratio / (1 + ratio)}, "never rise"),
        ("fade", {"correlation": 0.5}, 'tail="noise"'),
        ("cliff", {"fall": lambda ratio: 0.5**ratio}, 'shape="cliff"'),
    ],
)
def test_a_part_that_makes_no_sense_is_refused(shape, parts, message):
    picks = rd.blocks.picks(FADE.data, shape=shape)
    with pm.Model(coords=picks.coords), pytest.raises(rd.InputError, match=message):
        rd.blocks.observe_picks(picks, -picks.log_stage, **parts)
