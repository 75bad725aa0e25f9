import json

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from helpers import NUTS, QUIET, doubts_allowed
from scipy import stats
from scipy.special import expit
from vote_designs import decided, random_pairs

import rankdepth as rd
from rankdepth.display.text import show_share
from rankdepth.inference.density import label_draws
from rankdepth.inference.uncompiled import evaluate


def wins(*pairs):
    return rd.Comparisons.from_frame(pd.DataFrame(map(tuple, pairs), columns=["winner", "loser"]))


def with_covariates(seed=0, size=3000):
    rng = np.random.default_rng(seed)
    traits = pd.DataFrame({"price": rng.normal(50, 10, 30)})
    strength = rng.normal(0, 0.3, 30) - 0.08 * traits["price"].to_numpy()
    a, longer = rng.integers(30, size=size), rng.normal(0, 200, size)
    b = (a + rng.integers(1, 30, size)) % 30
    neutral = rng.random(size) < 0.3
    won = rng.random(size) < expit(strength[a] - strength[b] + 0.004 * longer + 0.5 * ~neutral)
    frame = pd.DataFrame(
        {"a": a, "b": b, "outcome": won * 1, "longer": longer, "neutral": neutral, "rater": a % 3}
    )
    return rd.Comparisons.from_frame(frame, covariates="longer"), traits


@pytest.fixture(scope="module")
def survey():
    return rd.simulate.survey(12, 20, 60, tie=0.6, random_seed=1)


@pytest.fixture(scope="module")
def fit(survey):
    return rd.bradley_terry(survey.data, **NUTS)


def test_the_models_likelihood_is_davidsons(survey):
    spec, strength = rd.blocks.contests(survey.data), np.random.default_rng(0).normal(size=12)
    model = rd.build_bradley_terry_model(survey.data)
    draws = label_draws({"own_strength": strength[None, None], "tie": np.array([[0.7]])}, {}, {})
    ((logp,),) = evaluate(model, [pm.logp(model["votes"], spec.counts.astype(int))], draws)
    a, b = np.exp(strength[spec.a]), np.exp(strength[spec.b])
    weights = np.column_stack([a, b, 0.7 * np.sqrt(a * b)])
    chances = weights / weights.sum(axis=1, keepdims=True)
    assert logp == pytest.approx(
        stats.multinomial.logpmf(spec.counts, spec.counts.sum(axis=1), chances)
    )


def test_two_items_match_numerical_integration():
    fit = rd.bradley_terry(wins(*["xy"] * 7, "yx"), **QUIET)
    gap, scale = (
        np.linspace(-15, 15, 1501)[:, None],
        np.exp(stats.norm(0, 0.75).ppf(np.linspace(0.0005, 0.9995, 1000))),
    )
    weight = (stats.norm.pdf(gap, 0, scale * 2**0.5) * expit(gap) ** 7 * expit(-gap)).sum(axis=1)
    draws = 2 * fit.data["posterior"]["strength"].sel(item="x")
    error = float(draws.std()) / np.sqrt(fit.diagnostics["ess"])
    assert float(draws.mean()) == pytest.approx(weight @ gap[:, 0] / weight.sum(), abs=4 * error)
    assert fit.win_probability("x", "y") == pytest.approx(
        weight @ expit(gap[:, 0]) / weight.sum(), abs=error
    )


@pytest.mark.parametrize(
    ("name", "options", "home", "expected"),
    [
        ("citations", {"winner": "cited", "loser": "citing"}, False, [0, -2.9491, -0.4796, 0.2690]),
        ("baseball", {}, False, [0, 1.1077, 0.6839, 1.4364, 1.5814, 1.2476, 1.2945]),
        ("baseball", {}, True, [0, 1.1438, 0.7047, 1.4754, 1.6196, 1.2813, 1.3271]),
    ],
)
def test_the_mle_reproduces_bradleyterry2(data, name, options, home, expected):
    fit = rd.bradley_terry(
        rd.read_comparisons(data / f"{name}.csv", **options), method="mle", order_effect=home
    )
    strength = fit.strength.sort_index()
    assert (strength - strength.iloc[0]).tolist() == pytest.approx(expected, abs=1e-4)
    if home:
        assert fit.effects().loc["order_effect", ["estimate", "sd"]].tolist() == pytest.approx(
            [0.3023, 0.1309], abs=1e-4
        )


def test_the_mle_reproduces_davidsons_puddings(data):
    fit = rd.bradley_terry(rd.read_comparisons(data / "pudding.csv"), method="mle")
    worth = np.exp(fit.strength.sort_index())
    assert (worth / worth.sum()).tolist() == pytest.approx(
        [0.13880, 0.17300, 0.16174, 0.16539, 0.15868, 0.20239], abs=3e-5
    )
    assert fit.effects().loc["tie", "estimate"] == pytest.approx(0.74681, abs=3e-5)


def test_strengths_and_ties_are_recovered_and_laplace_agrees(survey, fit):
    sd = fit.data["posterior"]["strength"].std(("chain", "draw")).values
    assert np.all(np.abs(fit.strength.sort_index() - survey.truth["strength"]) < 4 * sd)
    tie = fit.effects().loc["tie"]
    assert tie["estimate"] == pytest.approx(0.6, abs=4 * tie["sd"])
    laplace = rd.bradley_terry(survey.data, method="laplace")
    assert np.all(np.abs(laplace.strength - fit.strength).sort_index() < 0.3 * sd)
    assert laplace.data["posterior"]["strength"].std(("chain", "draw")).values == pytest.approx(
        sd, rel=0.1
    )
    points = 400 / np.log(10) * 2 / (2 + fit.effects()["estimate"]["tie"])
    assert fit.ratings.tolist() == pytest.approx((fit.strength * points).tolist())


@pytest.mark.slow
@pytest.mark.parametrize("method", ["nuts", "laplace"])
def test_order_effect_and_covariates_are_recovered_in_their_own_units(method):
    votes, traits = with_covariates()
    effects = rd.bradley_terry(
        votes, method=method, order_effect=True, item_covariates=traits, **QUIET
    ).effects()
    for name, truth in {"order_effect": 0.5, "longer": 0.004, "price": -0.08}.items():
        assert effects.loc[name, "estimate"] == pytest.approx(
            truth, abs=4 * effects.loc[name, "sd"]
        )
        assert effects.loc[name, "sd"] < abs(truth) / 5


@pytest.mark.slow
@pytest.mark.parametrize("method", ["nuts", "laplace"])
def test_careless_and_contrary_raters_are_exposed(method):
    votes = rd.simulate.survey(
        10, 20, 200, scale=1.5, discrimination=[-1, 0, *[1] * 18], random_seed=1
    ).data
    table = rd.bradley_terry(votes, method=method, rater_effects=True, **QUIET).rater_table()
    assert table.query("flag != ''")["flag"].to_dict() == {0: "contrary", 1: "careless"}


def test_what_follows_from_the_posterior_is_consistent(fit):
    ranks, table = fit.rank_probabilities(), fit.summary()
    assert np.allclose(ranks.sum(axis=0), 1)
    assert np.allclose(ranks.sum(axis=1), 1)
    assert np.allclose(ranks[1], table["p_best"])
    assert fit.p_top(3).sum() == pytest.approx(3)
    assert table["rank"].between(table["rank_low"], table["rank_high"]).all()
    assert fit.predict(0, 1).tolist() == pytest.approx(
        fit.predict(1, 0)[["loss", "win", "tie"]].tolist()
    )
    with pytest.raises(rd.InputError, match="No item 'z'"):
        fit.predict(0, "z")


def test_the_next_pair_involves_the_item_that_was_barely_seen():
    fit = rd.bradley_terry(wins(*["pq", "qp", "qr", "rq", "pr", "rp"] * 50, "pz"), method="laplace")
    assert "z" in fit.next_pairs(1).iloc[0, :2].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["nuts", "laplace"])
@pytest.mark.parametrize("pairs", [["xy"], ["xy"] * 40, ["xy", "yx", "zx", "zy", "zy", "xw"]])
def test_sparse_votes_get_finite_posteriors(pairs, method):
    table = rd.bradley_terry(wins(*pairs), method=method, **QUIET).summary()
    assert np.isfinite(table[["low", "rating", "high"]]).all(axis=None)
    assert table.index[0] == ("z" if len(set(pairs)) > 1 else "x")


def test_the_mle_explains_why_it_does_not_exist():
    with pytest.raises(rd.InputError, match="'z' never lost to"):
        rd.bradley_terry(wins("xy", "yx", "zx"), method="mle")
    home_always_wins = pd.DataFrame({"a": list("xy"), "b": list("yx"), "outcome": 1})
    with pytest.raises(rd.InputError, match="perfectly"):
        rd.bradley_terry(
            rd.Comparisons.from_frame(home_always_wins), method="mle", order_effect=True
        )
    with pytest.raises(rd.InputError, match="which side came first"):
        rd.bradley_terry(wins("xy", "yx"), order_effect=True)


def test_unconnected_groups_are_named_and_marked():
    with pytest.warns(rd.RankdepthWarning, match=r"'p', 'q', 'r'; 'x', 'y', 'z'.*arbitrary"):
        table = rd.bradley_terry(wins("pq", "qr", "xy", "yz"), method="laplace").summary()
    assert table["rank_rests_on_prior"].all()
    assert table.loc[["p", "x"], "rank_in_component"].tolist() == [1, 1]


def test_names_and_row_order_change_nothing(survey, fit):
    votes = survey.data
    frame = pd.DataFrame(
        {"a": 99 - votes.a, "b": 99 - votes.b, "outcome": votes.counts @ [1, 0, 0.5]}
    )[::-1]
    renamed = rd.bradley_terry(rd.Comparisons.from_frame(frame), **NUTS)
    error = fit.data["posterior"]["strength"].std(("chain", "draw")).values * np.sqrt(
        2 / fit.diagnostics["ess"]
    )
    assert np.all(
        np.abs(renamed.strength.sort_index()[::-1].to_numpy() - fit.strength.sort_index())
        < 4 * error
    )


def test_compare_scores_predictions_on_held_out_raters(survey, fit):
    both = rd.compare(rd.elo(survey.data), fit)
    assert both.tau_interval[0] <= both.tau <= both.tau_interval[1]
    assert both.tau > 0.7
    assert both.log_loss.index[-1] == "one Elo run"
    truth, votes = survey.truth["strength"], survey.data
    half = np.exp((truth[votes.a] - truth[votes.b]) / 2)
    expected, score = (half + 0.3) / (half + 1 / half + 0.6), votes.counts @ [1, 0, 0.5]
    ideal = -np.mean(score * np.log(expected) + (1 - score) * np.log(1 - expected))
    assert both.log_loss.loc["Bradley–Terry", "log_loss"] == pytest.approx(ideal, abs=0.015)
    assert "over raters" in both.methods


def test_compare_names_an_item_that_one_elo_run_misplaces():
    votes = wins(*["xy"] * 90, *["yz"] * 90, *["zy"] * 10, *["yx"] * 10)
    assert (
        "x"
        in rd.compare(
            rd.elo(votes, runs=1), rd.bradley_terry(votes, method="laplace"), folds=0
        ).outside
    )


def test_groups_lead_to_rankings(survey):
    votes = survey.data
    frame = pd.DataFrame({"a": votes.a, "b": votes.b, "outcome": votes.counts @ [1, 0, 0.5]})
    grouped = rd.Comparisons.from_frame(frame.assign(side=["odd", "even"] * 600), group="side")
    table = rd.ratings_by_group(grouped)
    alone = rd.bradley_terry(rd.Comparisons.from_frame(frame[::2]), method="laplace")
    assert table["odd"].to_dict() == pytest.approx(alone.ratings.to_dict())
    assert rd.window_depth(rd.Rankings.from_ratings(table), window=3).p_noise < 0.01
    assert (
        rd.Rankings.from_ratings({"bt": alone, "elo": rd.elo(votes)}).items[0]
        == alone.ratings.index[0]
    )


@pytest.mark.calibration
@pytest.mark.parametrize(
    "words",
    [
        "physical.csv",
        "crowd-comparisons.csv --rater-effects",
        "arena_counts.csv",
        "international_results.csv --order-effect",
    ],
)
def test_the_command_converges_on_real_votes(cli, data, words):
    name, *flags = words.split()
    out = json.loads(cli("rate", data / name, *flags, "--runs", 10, "--json").stdout)
    assert not {x["code"] for x in out["bayes"]["findings"]} & {"unconverged", "runaway_tastes"}
    assert out["elo"]["ratings"].keys() == out["bayes"]["ratings"].keys()


def test_a_million_votes_with_ties_converge_where_laplace_puts_them():
    rng = np.random.default_rng(0)
    (a, b), strength = np.triu_indices(14, 1), rng.normal(size=14)
    weights = np.exp(np.outer(strength[a] - strength[b], [0.5, -0.5, 0]))
    counts = rng.multinomial(50_000, weights / weights.sum(axis=1, keepdims=True))
    frame = pd.DataFrame(counts, columns=["wins_a", "wins_b", "ties"]).assign(a=a, b=b)
    votes = rd.Comparisons.from_frame(frame)
    fit, quick = rd.bradley_terry(votes, **NUTS), rd.bradley_terry(votes, method="laplace")
    sd = float(fit.group("posterior")["strength"].std(("chain", "draw")).max())
    assert (fit.strength - quick.strength).abs().max() < 4 * sd / np.sqrt(fit.diagnostics["ess"])


def test_the_leaders_probability_is_squared_with_the_table_and_the_reason_is_true():
    rng = np.random.default_rng(0)
    a, b = random_pairs(5, 2000, rng)
    frame = pd.concat(
        [decided(a, b, (b - a) / 2, rng), decided([8] * 400, 9, np.full(400, 1.5), rng)]
    )
    with doubts_allowed():
        fit = rd.bradley_terry(rd.Comparisons.from_frame(frame), method="laplace")
    assert f"truly being best is {show_share(fit.summary()['p_best'][0])}" in fit.answer
    assert "(unconnected)" in fit.answer
    assert "too few" not in fit.answer


def test_ties_as_half_wins_have_no_parameter():
    votes = rd.simulate.survey(4, tie=1, random_seed=0).data
    assert "tie" in rd.bradley_terry(votes, method="laplace").effects().index
    assert "tie" not in rd.bradley_terry(votes, method="laplace", tie_model="half").effects().index
