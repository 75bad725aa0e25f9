import tracemalloc
from decimal import Decimal, getcontext
from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import pair, within_binomial_error
from scipy import stats

import rankdepth as rd
from rankdepth.classical.ties import strict_penalties, strict_ranks
from rankdepth.classical.window.mle import stage_weights, theta_from_sums, window_sums
from rankdepth.classical.window.null import (
    _convolved_quantile,
    noise_p_value,
    null_sums,
    simulated_null_sums,
)

DESIGNS = [(200, 100, 1.0, 0.3, (10, 20, 30, 40)), (400, 181, 0.5, 0.1, (20, 40, 60, 80))]


def bisected_theta(total, remaining, weights):
    """Equation 4 solved by bisection, in 60-digit arithmetic."""
    getcontext().prec = 60
    terms = list(zip(map(int, weights), map(int, remaining), strict=True))
    if total == 0 or 2 * total >= sum(w * (m - 1) for w, m in terms):
        return 0 if total else np.inf
    low, high = Decimal("1e-20"), Decimal(20)
    for _ in range(45):
        theta = (low * high).sqrt()
        mean = sum(
            w * (1 / (theta.exp() - 1) - m / (min(m * theta, Decimal(900)).exp() - 1))
            for w, m in terms
        )
        low, high = (theta, high) if mean > total else (low, theta)
    return float(theta)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "kind"), list(product([12, 90, 3000, 1_000_000], ["flat", "linear"]))
)
def test_theta_equals_an_independent_root_finder(n, kind):
    rng = np.random.default_rng(n)
    for window in (1, 3, 8, min(n - 1, 21)):
        weights, j = stage_weights(window, kind), rng.integers(n - window)
        remaining = n - j - np.arange(window)
        uniform = int(weights @ (remaining - 1))
        totals = [0, 1, (uniform - 1) // 2, (uniform + 1) // 2, uniform, uniform // 4]
        for total in [
            *totals,
            *np.exp(rng.uniform(0, np.log(uniform + 1), 4)).astype(int).tolist(),
        ]:
            ours = theta_from_sums(np.array([total]), n - j, weights)[0]
            assert ours == pytest.approx(bisected_theta(total, remaining, weights), rel=1e-8, abs=0)


@pytest.mark.parametrize("kind", ["flat", "linear"])
def test_a_window_carries_the_label_of_its_last_stage(kind):
    order = np.random.default_rng(0).normal(np.arange(60), 6).argsort()
    result, weights = rd.window_depth(pair(order), window=7, weights=kind), stage_weights(7, kind)
    assert result.theta["stage"].values.tolist() == list(range(7, 60))
    total = int(weights @ rd.penalties(order)[13:20])
    assert result.theta.sel(stage=20) == pytest.approx(
        bisected_theta(total, range(47, 40, -1), weights)
    )
    swapped = rd.window_depth(pair(order).select("b", "a"), window=7, weights=kind)
    assert result.theta_reverse.values.tolist() == swapped.theta.values.tolist()
    assert np.allclose(result.theta_average, (result.theta + swapped.theta) / 2)


@pytest.mark.parametrize(
    ("window", "kind"), [(1, "flat"), (2, "flat"), (5, "linear"), (20, "flat"), (20, "linear")]
)
@pytest.mark.parametrize("alpha", [0.001, 0.05])
def test_long_lists_get_the_quantile_of_an_exact_convolution(window, kind, alpha):
    weights = stage_weights(window, kind)
    sums = null_sums(1500, 1499, weights, alpha)
    for j in range(0, len(sums), 97):
        exact = _convolved_quantile(1501 - j - window, tuple(weights.tolist()), alpha)
        assert abs(sums[j] - exact) <= 1


@pytest.mark.parametrize("kind", ["flat", "linear"])
def test_computed_and_simulated_quantiles_agree(kind):
    weights, rng, count = stage_weights(10, kind), np.random.default_rng(1), 4000
    error = 4.5 * np.sqrt(0.05 * 0.95 / count)
    simulated = simulated_null_sums(300, 299, weights, 0.05, count, rng)
    assert np.all(null_sums(300, 299, weights, 0.05 - error) <= simulated)
    assert np.all(simulated <= null_sums(300, 299, weights, 0.05 + error))


@pytest.mark.parametrize("null", ["computed", "simulated"])
@pytest.mark.parametrize("seed", range(5))
def test_the_stopping_rule_is_as_written(seed, null):
    result = rd.window_depth(
        rd.simulate.multistage(150, 15 * seed, random_seed=seed).data, null=null
    )
    above = (result.theta > result.threshold).values
    stops = [
        j
        for j in range(len(above))
        if above[j] and above[j + 1 :].sum() <= 0.05 * len(above[j + 1 :])
    ]
    assert result.k == (stops[0] + 20 if stops else 0)


@pytest.mark.slow
@pytest.mark.parametrize("n", [25, 200, 2000])
def test_p_noise_is_calibrated(n):
    rng = np.random.default_rng(n)
    p = np.array([noise_p_value(rng.integers(np.arange(n, 1, -1)), n) for _ in range(3000)])
    assert within_binomial_error(np.sum(p < 0.05), len(p), 0.05)


@pytest.mark.slow
def test_ties_do_not_fake_agreement():
    found = 0
    for seed in range(60):
        lists = rd.simulate.planted(300, 0, tied_share=0.9, random_seed=seed).data
        found += rd.window_depth(lists, window=5).p_noise < 0.05
    assert found < 3 or within_binomial_error(found, 60, 0.05)


def r_curves(n, k, start, stop, window, kind="flat"):
    theta, weights = (
        rd.simulate.theta_curve(n, k, start=start, stop=stop),
        stage_weights(window, kind),
    )
    lists = (rd.simulate.multistage(theta=theta, random_seed=seed).data for seed in range(150))
    sums = (window_sums(rd.penalties(np.argsort(each.ahead[1])), weights) for each in lists)
    return np.array([theta_from_sums(each, n, weights) for each in sums]), theta[window - 1 :]


@pytest.mark.calibration
@pytest.mark.parametrize(("n", "k", "start", "stop", "windows"), DESIGNS)
def test_the_papers_findings(n, k, start, stop, windows):
    bias, variance, at_cliff = [], [], []
    for window in windows:
        estimates, truth = r_curves(n, k, start, stop, window)
        head = slice(windows[-1] - window, k - window + 1)
        bias.append((np.median(estimates, axis=0) - truth)[head].mean())
        variance.append(np.exp(-estimates[:, head]).var(axis=0).mean())
        steepest = np.abs(np.median(estimates, axis=0) - truth)[k - window + 1 :]
        at_cliff.append(steepest[: windows[-1]].sum())
    assert bias[0] > 0
    assert np.all(np.diff(bias) > 0)
    assert np.all(np.diff(variance) < 0)
    assert np.all(np.diff(at_cliff) > 0)


@pytest.mark.slow
def test_linear_weights_lessen_the_bias():
    flat, linear = (r_curves(200, 100, 1, 0.3, 40, kind) for kind in ("flat", "linear"))
    assert 0 < (linear[0] - linear[1])[:, :60].mean() < (flat[0] - flat[1])[:, :60].mean()


@pytest.mark.slow
def test_the_automatic_window_is_wider_for_a_flatter_curve():
    def chosen(k, start, stop):
        lists = (
            rd.simulate.multistage(600, k, start=start, stop=stop, random_seed=s).data
            for s in range(9)
        )
        return np.median([rd.window_depth(each, window="auto").window for each in lists])

    assert chosen(500, 0.5, 0.5) > 2 * chosen(60, 2.5, 0.2)


def test_identical_and_reversed_lists_are_ordinary():
    same, opposite = rd.window_depth(pair(range(50))), rd.window_depth(pair(range(49, -1, -1)))
    assert (same.k, same.p_noise, bool(np.isinf(same.theta).all())) == (49, 1e-4, True)
    assert (opposite.k, opposite.p_noise, float(opposite.theta.max())) == (0, 1, 0)


def test_many_lists_give_a_row_per_pair():
    lists = rd.simulate.multistage(200, [0, 60], random_seed=2).data
    table = rd.window_depth(lists).pairs.set_index(["reference", "other"])
    assert len(table) == 3
    assert (
        table.loc[("reference", "list 2"), "k"]
        == rd.window_depth(lists.select("reference", "list 2")).k
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 30}, "longer than the list"),
        ({"window": 0}, "window"),
        ({"window": "wide"}, "window"),
        ({"alpha": 1}, "alpha"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(rd.InputError, match=message):
        rd.window_depth(pair(range(30)), **options)


def test_hall_schimek_reproduces_topklists(data, reference):
    lists, expected = (
        rd.read_rankings(data / "breast.csv"),
        pd.read_csv(reference / "hall_schimek_breast.csv"),
    )
    ours = [
        rd.hall_schimek_depth(
            lists.select(row.reference, row.other), distance=row.d, pilot=row.nu
        ).k
        for row in expected.itertuples()
    ]
    assert len(ours) == 48
    assert ours == expected["k"].tolist()


def test_hall_schimek_at_its_extremes():
    assert rd.hall_schimek_depth(pair(range(80))).k == 80
    assert rd.hall_schimek_depth(pair(range(79, -1, -1))).k == 0


def test_the_memory_of_top_k_lists_follows_the_listed_items():
    tops = {"a": range(100), "b": [*range(60), *range(500, 540)]}
    lists = rd.Rankings.from_orders(tops, n_items=10_000_000)
    rd.window_depth(lists, window="auto")
    tracemalloc.start()
    fit, baseline = rd.window_depth(lists), rd.hall_schimek_depth(lists)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000
    assert not fit.penalties[:60].any()
    assert 55 <= baseline.k <= 65


def test_unlisted_items_count_in_a_penalty_as_if_they_were_listed():
    rng = np.random.default_rng(0)
    reference, other = rng.permutation(50), rng.permutation(50)
    listed = (reference < 12) | (other < 12)
    whole = rd.penalties(reference[np.argsort(other)])
    assert strict_penalties(reference[listed], other[listed])[:12].tolist() == whole[:12].tolist()


def test_a_pick_that_the_reference_does_not_list_falls_anywhere_in_its_tail():
    lists = rd.Rankings.from_orders({"a": range(300), "b": range(250, 550)}, n_items=100_000)
    for reference, other in strict_ranks(lists, 0):
        assert len(set(reference)) == len(reference)
        assert stats.kstest(reference[(other >= 50) & (other < 300)] / 1e5, "uniform").pvalue > 1e-4


def test_a_window_may_be_a_share_of_the_stages():
    lists = rd.simulate.multistage(401, 100, random_seed=1).data
    share = rd.window_depth(lists, window=0.05)
    assert share.theta.equals(rd.window_depth(lists, window=20).theta)
    assert set(share.widths.values) == {20}
    for wrong in (1.5, 0.0, "wide"):
        with pytest.raises(rd.InputError, match="window"):
            rd.window_depth(lists, window=wrong)


@pytest.mark.calibration
@pytest.mark.parametrize(("shape", "most"), [("cliff", 1), ("plateau", 0.8)])
def test_the_adaptive_window_errs_less_than_the_best_single_one(shape, most):
    errors = {"adaptive": [], "auto": []}
    for seed in range(15):
        lists, truth = rd.simulate.multistage(200, 100, shape=shape, random_seed=seed)
        for window, own in errors.items():
            theta = rd.window_depth(lists, window=window).theta
            own.append(np.mean((np.exp(-theta) - np.exp(-truth["theta"][theta["stage"] - 1])) ** 2))
    assert np.sqrt(np.mean(errors["adaptive"]) / np.mean(errors["auto"])) < most


@pytest.mark.calibration
def test_the_adaptive_threshold_is_passed_at_a_share_alpha_of_stages():
    unrelated = (rd.simulate.multistage(200, random_seed=seed).data for seed in range(100))
    fits = [rd.window_depth(lists, window="adaptive", alpha=0.1) for lists in unrelated]
    shares = [float((fit.theta > fit.threshold).mean()) for fit in fits]
    assert np.mean(shares) == pytest.approx(0.1, abs=3 * np.std(shares) / 10)


@pytest.mark.slow
@pytest.mark.parametrize(("n_items", "k", "widths"), [(200, 100, (20, 40)), (400, 181, (40, 80))])
def test_one_call_draws_the_papers_figures_1_and_2(n_items, k, widths):
    lists, truth = rd.simulate.multistage(n_items, k, random_seed=1)
    swapped = lists.select(*lists.names[::-1])
    figure = rd.window_depth(lists).plot_widths(widths, truth=truth["theta"])
    for axes, width in zip(figure.axes, widths, strict=True):
        lines = {line.get_label(): line.get_ydata() for line in axes.lines}
        assert axes.get_yscale() == "linear"
        for label, own in {"windowed MLE": lists, "reverse MLE": swapped}.items():
            assert lines[label] == pytest.approx(rd.window_depth(own, window=width).theta.values)
            assert lines[label].max() < axes.get_ylim()[1] < 2


def test_the_widths_figure_has_a_log_axis_on_request():
    fit = rd.window_depth(rd.simulate.multistage(200, 100, random_seed=1).data)
    assert [axes.get_yscale() for axes in fit.plot_widths([10, 20], log=True).axes] == [
        "symlog"
    ] * 2


def test_the_widths_figure_takes_any_kind_of_window():
    lists, truth = rd.simulate.multistage(200, 100, random_seed=1)
    figure = rd.window_depth(lists).plot_widths([10, 0.2, "adaptive"], truth=truth["theta"])
    lines = {line.get_label(): line.get_ydata() for line in figure.axes[1].lines}
    assert len(figure.axes) == 3
    assert lines["windowed MLE"] == pytest.approx(rd.window_depth(lists, window=40).theta.values)
    assert lines["true θ"] == pytest.approx(truth["theta"])
    assert len(rd.window_depth(lists, weights="linear").plot_widths([10, "adaptive"]).axes) == 2
