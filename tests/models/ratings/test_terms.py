"""The PyMC graph, Laplace's method and prediction have one gap, whatever the terms."""

from itertools import combinations

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from helpers import QUIET, calibrated, short_chains
from scipy.special import expit
from vote_designs import decided, random_pairs, team_games

import rankdepth as rd
from rankdepth.inference.uncompiled import evaluate
from rankdepth.models.bradley_terry.laplace import VoteLikelihood
from rankdepth.models.bradley_terry.posterior import effects_in
from rankdepth.models.ratings.predictors import predictors

TRAITS = pd.DataFrame({"size": [3.0, 1, 4, 1, 5, 9]})
TERMS = {
    "order": {"order_effect": True},
    "covariate": {"covariates": ["x"]},
    "traits": {"item_covariates": TRAITS},
    "drift": {"drift": True},
    "rater": {"varies_by": ["rater"]},
    "group": {"varies_by": ["group"]},
    "sharpness": {"rater_effects": True},
}


def games(sizes):
    rng = np.random.default_rng(0)
    frame = team_games(0, 6, 60, sizes)[0]
    frame = frame.rename(columns={"a1": "a", "b1": "b"}) if sizes == (1,) else frame
    extras = {name: rng.integers(3, size=60) for name in ("x", "rater", "g", "day")}
    frame = frame.assign(**extras, neutral=rng.random(60) < 0.3)
    return rd.Comparisons.from_frame(frame, covariates="x", group="g", time="day")


def by_hand(votes, draw, constants, names):
    """Each vote's gap as the model card writes it: the shared part, the tastes, the factor."""
    rows, details = [], votes.details
    for i, sides in enumerate(zip(votes.a, votes.b, strict=True)):
        shared = own = 0.0
        for sign, side in zip((1, -1), sides, strict=True):
            for item in np.atleast_1d(side)[np.atleast_1d(side) >= 0]:
                strength = draw["strength"][item]
                if "drift" in names:
                    at = np.isclose(constants["node_time"], details["time"][i] / 2)
                    strength = draw["path"][at & (constants["node_item"] == item)].item()
                    traits = TRAITS["size"] - TRAITS["size"].mean()
                    strength += draw["size"] * traits[item] if "traits" in names else 0
                shared += sign * (strength + draw.get("extra_member", 0))
                for by in {"rater", "group"} & names:
                    cell = constants[f"{by}_cell_cluster"] == details[by].cat.codes[i]
                    own += (
                        sign
                        * draw[f"{by}_taste"][cell & (constants[f"{by}_cell_item"] == item)].item()
                    )
        shared += draw.get("order_effect", 0) * (not details["neutral"][i])
        shared += draw.get("x", 0) * votes.covariates["x"][i]
        factor = (
            draw["discrimination"][details["rater"].cat.codes[i]] if "sharpness" in names else 1
        )
        rows.append((shared, own, factor))
    return np.transpose(rows)


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(1,), (1, 2, 3)], ids=["items", "teams"])
@pytest.mark.parametrize("counts", [[0, 1, 6, 7], *calibrated([2, 3, 4, 5])], ids=str)
@pytest.mark.filterwarnings("ignore:Do not trust")
def test_every_mix_of_terms_has_one_gap(sizes, counts):
    votes = games(sizes)
    for names in (set(mix) for count in counts for mix in combinations(TERMS, count)):
        options = {"covariates": [], "drift": False}
        options |= {key: value for name in names for key, value in TERMS[name].items()}
        options["varies_by"] = sorted(names & {"rater", "group"})
        fit = rd.bradley_terry(
            votes, method="laplace", draws=10, chains=1,
            **options | {"varies_by": [*options["varies_by"], "none"]},
        )  # fmt: skip
        draws = fit.group("posterior").isel(draw=[0])
        draw = {name: own.values[0, 0] for name, own in draws.items()}
        if "coefficient" in draw:
            draw |= dict(zip(draws["covariate"].values, draw["coefficient"], strict=True))
        constants = fit.data.get("constant_data", {})
        shared, own, factor = by_hand(
            votes, draw, {n: x.values for n, x in constants.items()}, names
        )
        whole = pytest.approx((shared + own) * factor, abs=1e-4)

        spec = rd.blocks.contests(votes, **options)
        with pm.Model(coords=spec.coords) as model:
            gap = rd.blocks.strength_gaps(spec)
        ((in_graph,),) = evaluate(model, [gap], fit._model_draws().isel(draw=[0]))
        assert spec.by_row(in_graph) == whole, names

        effects = effects_in(spec, draws.squeeze(("chain", "draw")))
        vector = np.concatenate([effects[term.name] for term in spec.terms]).astype(float)
        assert spec.by_row(VoteLikelihood(spec).linearised(vector, 0 * vector)[0]) == whole, names

        # A prediction is for a new, average rater, whose tastes are a variance.
        predictor = fit._predictor
        numbers = predictors(votes, list(predictor.coefficients))
        mean, variance = predictor.gaps(votes.lineups, numbers, fit._times_of(votes))
        assert mean[0] == pytest.approx(shared, abs=1e-4), names
        tastes = sum(draw[f"{by}_taste_sd"] ** 2 for by in options["varies_by"])
        assert variance[0] == pytest.approx(tastes * abs(votes.lineups.signs).sum(1), abs=1e-9)


@pytest.mark.slow
def test_two_tastes_add_their_variances():
    rng, n = np.random.default_rng(0), 24_000
    (a, b), rater, group = random_pairs(4, n, rng), *rng.integers(300, size=(2, n))
    own = (
        np.array([3.0, 2, 1, 0])
        + rng.normal(size=(300, 4))[rater]
        + rng.normal(size=(300, 4))[group]
    )
    frame = decided(a, b, own[range(n), a] - own[range(n), b], rng, rater=rater, g=group)
    fit = rd.bradley_terry(rd.Comparisons.from_frame(frame, group="g"))
    truth = expit(3 + 2 * rng.normal(size=200_000)).mean()
    # A gap has an error of 0.12 from 300 raters and as many groups, and the slope here is 0.09.
    assert fit.win_probability(0, 3) == pytest.approx(truth, abs=3 * 0.12 * 0.09)


def test_the_scales_are_in_the_posterior_with_their_sensitivity():
    votes, options = games((1,)), {"drift": True, "varies_by": "rater"}
    fit = rd.bradley_terry(votes, **options)
    for name in ("scale", "drift", "memory", "rater_taste_sd"):
        assert fit.data["posterior"][name].std() > 0
    assert {"scale", "drift", "memory", "taste"} <= set(fit.prior_sensitivity.index)
    # The slope says what a prior of twice the weight does.
    rng = np.random.default_rng(0)
    a, b = random_pairs(4, 40, rng)
    clear = rd.Comparisons.from_frame(decided(a, b, 3.0 * (a - b), rng))
    usual, twice = (
        rd.bradley_terry(clear, method="laplace", priors={"scale": {"mu": -1, "sigma": sigma}})
        for sigma in (0.3, 0.3 / 2**0.5)
    )
    moved = (usual.strength - twice.strength).abs() / usual._draws.std(axis=0).max()
    assert 0.5 < usual.prior_sensitivity["scale"] / moved.max() < 2


def with_cycles(votes, **options):
    contests = rd.blocks.contests(votes, **options)
    with pm.Model(coords=contests.coords) as model:
        cycle = pm.Normal("cycle", 0, 3, dims="contest")
        rd.blocks.observe_votes(contests, rd.blocks.strength_gaps(contests) + cycle)
    return model


def test_a_users_own_term_reaches_the_prediction_or_it_is_refused(tmp_path):
    frame = pd.DataFrame({"a": [*"rspr"], "b": [*"sprx"], "wins_a": [90, 90, 90, 50]})
    votes = rd.Comparisons.from_frame(frame.assign(wins_b=100 - frame["wins_a"]))
    fit = rd.bradley_terry(votes, pymc_model=with_cycles, **QUIET)
    fit = rd.load(fit.save(tmp_path / "fit.nc"))
    assert fit.forecast(frame[["a", "b"]])["win"].tolist() == pytest.approx(
        [0.9] * 3 + [0.5], abs=0.02
    )
    assert fit.win_probability("s", "r") == pytest.approx(1 - fit.win_probability("r", "s"))
    with pytest.raises(rd.InputError, match=r"term of its own.*'s', 'x' did not"):
        fit.predict("s", "x")


@pytest.mark.slow
def test_a_pairs_one_ground_says_nothing_of_its_next_contest():
    frame = pd.DataFrame({"a": [*"rsp"], "b": [*"spr"], "wins_a": 9, "wins_b": 3})
    votes = rd.Comparisons.from_frame(frame)
    with short_chains():
        fit = rd.bradley_terry(
            votes, pymc_model=with_cycles(votes, order_effect=True), draws=50, **QUIET
        )
    with pytest.raises(rd.InputError, match="term of its own"):
        fit.predict("s", "r", neutral=False)


@pytest.mark.slow
def test_the_drift_in_a_users_model_reaches_its_forecasts():
    frame = pd.DataFrame(
        {"a": "x", "b": "y", "wins_a": [45, 25, 5], "wins_b": [5, 25, 45], "t": [0, 1, 2]}
    )
    votes = rd.Comparisons.from_frame(frame, time="t")
    with short_chains():
        fit = rd.bradley_terry(
            votes, pymc_model=rd.build_bradley_terry_model(votes, drift=True), draws=200, **QUIET
        )
    assert fit.forecast(frame)["win"].tolist() == pytest.approx([0.9, 0.5, 0.1], abs=0.08)


@pytest.mark.slow
def test_a_term_in_a_model_from_scratch_refuses_the_prediction():
    votes = rd.simulate.survey(5, 10, 40, random_seed=1).data
    with pm.Model(coords={"item": list(votes.items)}) as model:
        strength = pm.ZeroSumNormal("strength", 1, dims="item")
        gap = strength[votes.a] - strength[votes.b] + pm.Normal("first")
        pm.Bernoulli("won", logit_p=gap, observed=votes.counts[:, 0])
    with pytest.raises(rd.InputError, match="term of its own"):
        rd.bradley_terry(votes, pymc_model=model, **QUIET).predict(0, 1)
