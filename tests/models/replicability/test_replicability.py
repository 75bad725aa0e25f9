"""Which items replicate: the equations, the selection and the command."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import QUIET, doubts_allowed, numeric_gradient, short_chains
from scipy import optimize, special, stats
from unseen_evidence import false_share, far_summits, split_guides

import rankdepth as rd
from rankdepth.inference.compiling import density_of
from rankdepth.inference.modes import climb
from rankdepth.models.replicability import classes
from rankdepth.models.replicability.items import (
    class_likelihoods,
    error_rates,
    few_draws,
    item_chances,
)
from rankdepth.models.replicability.model import to_sample
from rankdepth.models.replicability.presence import find_modes, stands_in
from rankdepth.models.replicability.spec import DIMS, rank_cells

EFFECTS = rd.simulate.effects(2000, 200, effect=("norm", 3.5, 1), random_seed=1).data


def fitted(lists, **options):
    with doubts_allowed():
        return rd.replicability(lists, **QUIET, **options)


def with_effects(present, seed=0):
    rng = np.random.default_rng(seed)
    scores = present * rng.normal(4, 1, (len(present), 1)) + rng.normal(size=np.shape(present))
    return rd.Rankings.from_scores(pd.DataFrame(scores).add_prefix("s"))


def tops(lists, size):
    orders = {name: own.sort_values().index[:size] for name, own in lists.ranks.items()}
    return rd.Rankings.from_orders(orders, n_items=lists.n_items)


def controlled(chosen, real, least):
    """Few are false, to within the error of a count, and most real items are found."""
    false = (~chosen.isin(real)).sum()
    assert false <= stats.binom.ppf(0.999, len(chosen), 0.05)
    assert len(chosen) - false >= least * len(real)


@pytest.fixture(scope="module")
def fit():
    return rd.replicability(EFFECTS, **QUIET)


@pytest.mark.parametrize(
    "lists", [EFFECTS, rd.Rankings.from_ranks(EFFECTS.ranks // 25)], ids=["plain", "ties"]
)
def test_the_gradient_is_right_though_the_edges_are_held(lists):
    spec = rank_cells(lists)
    density = density_of(to_sample(spec))
    mode = find_modes(spec, density)[0].point
    point = mode + np.random.default_rng(0).normal(0, 0.2, len(mode))
    expected = numeric_gradient(density, point, 1e-4)
    assert density(point)[1] == pytest.approx(expected, abs=0.02, rel=2e-3)


@pytest.mark.parametrize("effect", [0.5, 3, 12])
def test_each_edge_lies_at_the_score_that_has_its_share(effect):
    spec = rank_cells(EFFECTS)
    values = {
        "odds": np.array([0.2, 0, 0]), "effect": effect, "asymmetry": 1, "effect_spread": 0.0,
        "heterogeneity": 0.0, "outlier_odds": 0.0, "loading": np.ones(2),
        "correlation_odds": np.full(1, 1e-20), "own_odds": np.zeros((2, 2)),
    }  # fmt: skip

    def gap(score, share):
        return 0.9 * special.ndtr(-score) + 0.1 * special.ndtr(1 + effect - score) - share

    scores = np.array([optimize.brentq(gap, -10, 30, (share,)) for share in spec.shares[0]])
    found = classes.bin_chances(spec, values, spec.shares).plain[0, :-1, 0].cumsum()
    assert found == pytest.approx(special.ndtr(-scores), rel=0.01, abs=1e-5)


@pytest.mark.parametrize("effect", [10, 60, -200])
def test_an_edge_is_found_among_effects_of_any_size(effect):
    mean = np.append(0, effect * np.exp(0.4 * classes.SIZES))
    sd, weight = 1 + 0.15 * abs(mean), np.append(0.9, 0.1 * classes.BY_SIZE)
    nodes = classes._Nodes(*(x[None] for x in (mean, sd, sd, weight)))
    mixture = classes._Mixture(nodes, 0.0, None, np)
    shares = np.array([0.002, 0.03, 0.5, 0.97, 0.998])
    scores = [
        optimize.brentq(lambda x, p: stats.norm.sf(x, mean, sd) @ weight - p, -1e3, 1e3, (share,))
        for share in shares
    ]
    exact = stats.norm.sf(np.array(scores)[:, None], mean, sd)
    edges = classes._edge_scores(shares[None], mixture)
    assert classes._above_edges(shares[None], edges, mixture)[0] == pytest.approx(exact, abs=0.01)


def values_at(spread):
    return {
        "odds": np.array([0.2, 0, 0]), "effect": 2, "asymmetry": 1, "effect_spread": spread,
        "heterogeneity": 0.1, "outlier_odds": 1 / 19, "loading": np.array([1.25, 0.8]),
        "correlation_odds": np.ones(1), "own_odds": np.array([[1 / 49, 0]] * 2),
    }  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize(("spread", "n"), [(0.3, 200_000), (1.2, 10_000)])
def test_the_cells_are_those_of_simulated_scores(spread, n):
    """Background at ρ = 0.5 with outliers, effects in one list, and real items up."""
    rng = np.random.default_rng(0)
    real, size = rng.random((n, 1)) < 0.1, 1 + 2 * np.exp(spread * rng.normal(size=(n, 3)))
    own = ~real & (rng.random((n, 2)) < 0.02)
    effect = np.where(real, size[:, :1], own * size[:, 1:]) * [1.25, 0.8]
    sd = np.sqrt(0.5 + (0.1 * effect) ** 2)
    noise = sd * rng.normal(size=(n, 2)) * np.where(rng.random((n, 2)) < 0.05, classes.WIDE, 1)
    scores = np.where(effect > 0, effect, np.sqrt(0.5) * rng.normal(size=(n, 1))) + noise
    spec = rank_cells(rd.Rankings.from_scores(scores))
    expected = n * classes.cell_chances(
        spec, classes.bin_chances(spec, values_at(spread), spec.shares)
    )
    large = expected > 5
    misses = ((spec.counts - expected) ** 2 / expected)[large].sum()
    assert stats.chi2.sf(misses, large.sum()) > 0.001


def test_the_items_classes_add_up_to_the_likelihood():
    spec = rank_cells(EFFECTS)
    values = values_at(0.5) | {"odds": np.array([0.2, 0.1, 0.05])}
    chances = classes.bin_chances(spec, values, spec.shares)
    cells, alone = classes.cell_chances(spec, chances)[0], chances.null @ spec.by_factor
    by_class = class_likelihoods(spec, chances, np.argwhere(np.ones_like(cells)))
    total = by_class @ [0, 1 - chances.real.sum(), *chances.real] * np.outer(*alone).ravel()
    assert total == pytest.approx(cells.ravel(), abs=1e-12)


def own_model(**changes):
    def model(lists):
        import pymc as pm

        cells = rd.blocks.rank_cells(lists)
        with pm.Model(coords=cells.coords) as model:
            rd.blocks.observe_cells(cells, **{name: make(pm) for name, make in changes.items()})
        return model

    return model


def student(pm):
    """With two degrees of freedom."""
    return lambda z: 0.5 + z / (2 * pm.math.sqrt(2 + z**2))


@pytest.mark.slow
def test_heavy_tailed_noise_of_your_own_holds_the_rate(effort):
    rng = np.random.default_rng(0)
    scores = np.repeat([[6], [0]], [200, 1800], axis=0) + rng.standard_t(2, (2000, 2))
    own = fitted(rd.Rankings.from_scores(scores), pymc_model=own_model(noise=student), **effort)
    controlled(own.select(), range(200), 0.8)
    assert not own.predictive_check()["verdict"].str.startswith("misfit").any()


def test_a_likelihood_that_the_items_cannot_follow_is_refused():
    import pymc as pm

    cells = rank_cells(EFFECTS)
    with pm.Model(coords=cells.coords) as model:
        own = [prior.variable(name, dims=DIMS.get(name)) for name, prior in cells.priors.items()]
        pm.Normal("cells", own[1], observed=cells.counts)
    with pytest.raises(rd.InputError, match="observe_cells"):
        rd.replicability(EFFECTS, pymc_model=model)


@pytest.mark.slow
def test_a_users_laws_reach_the_items(fit):
    def normal(pm):
        return pm.math.invprobit

    def sizes(pm):
        spread = pm.LogNormal("spread", -1, 0.4)
        return lambda z: pm.math.exp(spread * z)

    spec, few = rank_cells(EFFECTS), few_draws(rank_cells(EFFECTS), fit.group("posterior"), 20)
    few["spread"] = few["effect_spread"]

    def chances(model):
        return item_chances(spec, model, few, 2, np.random.default_rng(0)).probability[0]

    built_in = chances(None)
    assert chances(own_model(noise=normal, sizes=sizes)(EFFECTS)) == pytest.approx(
        built_in, abs=0.01
    )
    assert np.abs(chances(own_model(noise=student)(EFFECTS)) - built_in).max() > 0.2


def test_the_selection_holds_its_rate_and_the_tables_agree_with_it(fit):
    controlled(fit.select(0.05), range(200), 0.85)
    assert fit.diagnostics["converged"]
    low, high = fit.count_interval()
    assert 150 < low == fit.to_dict()["count_at_least"] == fit.group("items")["count_at_least"][0]
    assert low <= 200 < high == np.inf
    assert list(fit.summary().filter(like="count")) == ["count", "count_low"]
    assert set(fit.select(0.01)) < set(fit.select(0.05)) < set(fit.select(0.2))
    table = fit.item_table()
    assert table.query("selected").index.equals(fit.select(0.05))
    assert 0.045 < 1 - table.query("selected")["p_real"].mean() <= 0.05
    assert table["score_other"].equals(EFFECTS.scores["other"].loc[table.index])
    assert fit.answer.startswith(f"{len(fit.select())} items of 2,000 replicate in both lists")
    assert "of 1%" in fit.with_fdr(0.01).answer
    assert not fit.predictive_check()["verdict"].str.startswith("misfit").any()


def test_the_draws_that_weigh_the_items_stand_for_the_whole_posterior(fit):
    posterior, spec = fit.group("posterior"), rank_cells(EFFECTS)
    few, every = (
        np.log(draws.to_stacked_array("value", ["chain", "draw"]).values[0])
        for draws in (few_draws(spec, posterior, 100), few_draws(spec, posterior, 10**6))
    )
    assert len(np.unique(few, axis=0)) == 100
    # The mean of 100 independent draws is off by 0.1 sd, and their sd by 7%.
    errors = (few.mean(axis=0) - every.mean(axis=0)) / every.std(axis=0)
    assert np.sqrt(np.mean(errors**2)) < 0.1 / 3
    assert np.mean(few.std(axis=0) / every.std(axis=0)) == pytest.approx(1, abs=0.07)


@pytest.mark.slow
def test_a_saved_fit_and_its_pymc_model_serve(fit, tmp_path):
    again = rd.load(fit.save(tmp_path / "fit.nc"))
    assert again.to_dict() == fit.to_dict()
    with short_chains():
        few = rd.replicability(EFFECTS, draws=80, tune=80, chains=1, **QUIET)
    cells = few.with_posterior_predictive().group("posterior_predictive")["cells"]
    assert float(cells.sum()) / 80 == pytest.approx(2000, abs=4 * (2000 / 80) ** 0.5)


@pytest.mark.slow
def test_swapping_the_lists_changes_little(fit):
    swapped = fitted(EFFECTS.select("other", "reference")).select()
    assert len(swapped.symmetric_difference(fit.select())) <= 0.02 * len(swapped)


def test_equal_probabilities_are_selected_together():
    assert error_rates(np.array([0.8, 1, 0.8])) == pytest.approx([0.4 / 3, 0, 0.4 / 3])


@pytest.mark.slow
@pytest.mark.parametrize(
    "lists",
    [tops(EFFECTS, 400), rd.Rankings.from_ranks(EFFECTS.ranks // 25)],
    ids=["top-k", "ties"],
)
def test_censored_lists_hold_the_rate(effort, lists):
    controlled(fitted(lists, **effort).select(), range(200), 0.75)


def test_signs_give_three_selections_that_share_no_item(effort):
    signs = [[1, 1], [-1, -1], [1, -1], [-1, 1], [0, 0]]
    both = fitted(
        with_effects(np.repeat(signs, [150, 150, 25, 25, 2000], axis=0)), end="both", **effort
    )
    chosen = [both.select(end=end) for end in ("top", "bottom", "opposed")]
    for own, real in zip(chosen, (range(150), range(150, 300), range(300, 350)), strict=True):
        controlled(own, real, 0.7)
    generous = np.concatenate([both.select(0.9, end=end) for end in both.ends])
    assert len(set(generous)) == len(generous)
    assert both.plot().get_suptitle()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lists", "words"),
    [
        (rd.simulate.multistage(1000, random_seed=1), "No distinct set"),
        (rd.simulate.copula(3000, "gaussian", tau=0.71, random_seed=1), "correlate at 0.9"),
        (rd.simulate.effects(signs="independent", random_seed=1), "the directions do not"),
    ],
)
def test_nothing_is_selected_where_nothing_stands_out(effort, lists, words):
    nothing = fitted(lists.data, **effort)
    assert nothing.select().empty
    assert nothing.count == 0
    assert words in f"{nothing.answer} {nothing.details}"


@pytest.mark.slow
def test_at_least_counts_lists_and_an_unrelated_list_is_left_out(effort):
    rows = [[1, 1, 1, 0], [1, 1, 0, 0], [0, 1, 1, 0], [1, 0, 1, 0], [0] * 4]
    lists = with_effects(np.repeat(rows, [100, 40, 40, 40, 1500], axis=0))
    every, some = fitted(lists, **effort), fitted(lists, at_least=2, **effort)
    controlled(every.select(), range(100), 0.8)
    controlled(some.select(), range(220), 0.8)
    assert every.lists == ["s0", "s1", "s2"]
    shown = some.plot().axes[0].images[0].get_array()
    ranks = lists.ranks.loc[some.select(), every.lists]
    assert np.array_equal(stats.rankdata(shown), stats.rankdata(ranks))
    assert any("No other list agrees with 's3'" in doubt for doubt in every.warnings)
    assert every.list_table()["quality"].isna().tolist() == [False] * 3 + [True]


@pytest.mark.slow
def test_a_noisy_list_has_a_lower_quality(effort):
    lists = rd.simulate.effects(3000, 300, scales=(1.3, 1.3, 0.7), random_seed=1).data
    table = fitted(lists, **effort).list_table()
    assert table["quality_high"].iloc[2] < table["quality_low"].iloc[:2].min()


def test_too_few_items_and_a_missing_end_are_refused(fit):
    with pytest.raises(rd.InputError, match="Too few items"):
        rd.replicability(rd.simulate.effects(60, 10).data)
    with pytest.raises(rd.InputError, match="no bottom end"):
        rd.replicability(tops(EFFECTS, 300), end="both")
    with pytest.raises(rd.InputError, match='end="both"'):
        fit.select(end="bottom")


@pytest.mark.slow
@pytest.mark.usefixtures("blank_images")
def test_the_command_selects_encodes_peaks_and_writes_them_as_bed(data, cli, tmp_path):
    done = cli("replicate", *sorted(data.glob("ENCFF*")), "--out", tmp_path, "--json")
    fit = json.loads(done.stdout)["replicability"]
    bed = pd.read_csv(tmp_path / "replicability_selected.bed", sep="\t", header=None)
    assert fit["diagnostics"]["converged"]
    assert bed[3].tolist() == fit["selected"]["top"]
    assert (bed[0] + ":" + bed[1].astype(str) + "-" + bed[2].astype(str)).equals(bed[3])
    # R's idr selects 1,653, and is known to select too many.
    assert 800 < len(bed) < 1653
    assert fit["warnings"] == []
    far = far_summits(sorted(data.glob("ENCFF*")), pd.Index(bed[3]))
    assert far.sum() <= stats.binom.ppf(0.999, len(far), 0.05 / 2)


@pytest.mark.calibration
def test_no_start_finds_a_better_reading_of_encodes_peaks(data):
    spec, rng = rank_cells(rd.read_peaks(*sorted(data.glob("ENCFF*")))), np.random.default_rng(0)
    density = density_of(to_sample(spec))
    best = find_modes(spec, density)[0].point
    starts = best + rng.normal(0, 0.4, (12, len(best)))
    starts[:, density.layout.places["odds"]] = rng.uniform(-5, 2, (12, 3))
    for peak in (climb(density, start) for start in starts):
        shares = classes.class_shares(spec, {"odds": density.values(peak[None])["odds"][0]})
        assert density(peak)[0] < density(best)[0] + (0.5 if shares[1] < 0.02 else -10)


def test_a_large_class_within_the_background_is_no_reading():
    spec = rank_cells(EFFECTS)
    density = density_of(to_sample(spec))

    def refused(odds, effect):
        return stands_in(spec, density, density.point(odds=odds, effect=np.log(effect)))

    assert refused([-1, 1, -6], 0.3)
    assert not refused([-1, 1, -6], 2)
    assert not refused([-1, -1, -6], 0.3)


@pytest.mark.slow
def test_many_items_that_are_really_down_are_found(effort):
    both = fitted(
        with_effects(np.repeat([[1, 1], [-1, -1], [0, 0]], [200, 800, 1200], 0)),
        end="both",
        **effort,
    )
    controlled(both.select(end="bottom"), range(200, 1000), 0.9)
    controlled(both.select(), range(200), 0.9)


@pytest.mark.calibration
def test_selected_genes_are_depleted_by_their_other_guides_too(data):
    lists, unseen = split_guides(data / "reads_hap1.txt", [0], [1], [2, 3])
    chosen = fitted(lists).select()
    assert len(chosen) > 700
    share, error = false_share(chosen, unseen)
    assert share < 0.05 + 3 * error


@pytest.mark.slow
def test_mostly_tied_lists_need_one_attempt():
    rng = np.random.default_rng(1)
    level = np.append(rng.normal(3, 1, 300), np.zeros(3700))[:, None]
    counts = rng.poisson(np.exp(1.1 * (level + rng.normal(0, 0.5, (4000, 2))) - 2))
    tied = fitted(rd.Rankings.from_scores(counts, ascending=False))
    controlled(tied.select(), range(300), 0.5)
    assert tied.diagnostics["converged"]
    assert tied.diagnostics["tune"] < 200


@pytest.mark.slow
def test_reversed_lists_are_called_opposed_at_once():
    scores = rd.simulate.effects(2000, 200, random_seed=0).data.scores
    with doubts_allowed():
        fit = rd.replicability(
            rd.Rankings.from_scores(scores.assign(other=-scores["reference"])), **QUIET
        )
    assert "opposed" in fit.answer
    assert fit.group("sample_stats")["n_steps"].mean() < 64


def test_effects_in_single_lists_cannot_mimic_opposed_lists(monkeypatch):
    scores = rd.simulate.effects(2000, 200, random_seed=0).data.scores
    scores, gains = scores.assign(other=-scores["reference"]), []

    def modes_and_gain(spec, density):
        modes = find_modes(spec, density)
        many = {"own_odds": [-5, 1, -3, -1.7], "effect": 2, "loading": [0, 1.1]}
        narrow = {"effect_spread": -1.1, "heterogeneity": -3.3, "outlier_odds": -4.5}
        far = density.point(odds=-4, correlation_odds=0, **many, **narrow)
        gains.append(density(climb(density, far))[0] - density(modes[0].point)[0])
        return modes

    monkeypatch.setattr("rankdepth.models.replicability.fit.find_modes", modes_and_gain)
    with short_chains():
        rd.replicability(rd.Rankings.from_scores(scores), draws=20, tune=20, **QUIET)
    assert gains[0] < 1


@pytest.mark.slow
def test_unrelated_lists_that_are_mostly_tied_have_no_sizes_that_agree(effort):
    for sign in (1, -1):
        scores = sign * np.maximum(sign * np.random.default_rng(0).normal(size=(4000, 2)), 1.645)
        with doubts_allowed():
            fit = rd.replicability(rd.Rankings.from_scores(pd.DataFrame(scores)), **QUIET, **effort)
        assert "sizes agree" not in fit.answer
        assert fit.select().empty


@pytest.mark.slow
def test_the_items_table_marks_the_selections_of_both_ends(effort):
    lists = rd.simulate.effects(
        2000, 200, effect=("norm", 4, 1), signs="shared", random_seed=0
    ).data
    fit = rd.replicability(lists, end="both", **QUIET, **effort)
    down = fit.tables()["items"].loc[fit.select(end="bottom")]
    assert len(down) > 50
    assert down["selected"].all()
    assert (down["fdr"] <= 0.05).all()
