"""Covariates on K across groups, and the population behind them."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import QUIET, short_chains

import rankdepth as rd
from rankdepth.data.files.cells import read_item_table
from rankdepth.models.depth_groups.difference import Depth
from rankdepth.models.depth_groups.fit import _columns
from rankdepth.models.depth_groups.population import fit_population, pooled_pmfs

DOSE = pd.DataFrame({"dose": [0.0, 1, 2, 3, 4, 5, 2.5]}, list("abcdefg"))
#: The depth rises by 0.3 in the log for each dose, and the last group has no agreement.
GROUPS = {
    name: rd.simulate.multistage(120, k, random_seed=k).data
    for name, k in zip(DOSE.index, [11, 14, 21, 26, 38, 48, 0], strict=True)
}


def posterior(centre, sd, last=1000):
    pmf = np.exp(-(((np.log(np.arange(last) + 1e-9) - np.log(centre)) / sd) ** 2) / 2)
    pmf /= np.arange(last) + 1e-9
    return Depth(pmf / pmf.sum(), 0.0, 0.0, last)


def test_a_slope_is_that_of_least_squares_where_the_depths_are_known():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(50, 10, 40), "kind": rng.integers(2, size=40) * 1.0})
    log_k = 3 + table @ [0.03, -0.5] + rng.normal(0, 0.2, 40)
    draws = fit_population(
        [posterior(np.exp(x), 0.02) for x in log_k], table, 0.5, 0
    ).sample.posterior
    design = np.column_stack([np.ones(40), table])
    fitted, residuals = np.linalg.lstsq(design, log_k)[:2]
    errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * residuals / 37)[1:]
    coefficient = draws["coefficient"]
    assert np.all(abs(coefficient.mean(("chain", "draw")) - fitted[1:]) < 0.2 * errors)
    assert coefficient.std(("chain", "draw")).values == pytest.approx(errors, rel=0.15)


def test_depths_past_the_end_of_the_lists_do_not_flatten_a_slope():
    x = np.linspace(0, 4, 30)
    log_k = 3 + 0.8 * x + np.random.default_rng(0).normal(0, 0.5, 30)
    endless = Depth(np.zeros(100), 1.0, 0.0, 100)
    depths = [posterior(np.exp(k), 0.02, 100) if k < np.log(97) else endless for k in log_k]
    slope = fit_population(depths, pd.DataFrame({"x": x}), 0.5, 0).sample.posterior["coefficient"]
    assert float(slope.mean()) == pytest.approx(0.8, abs=2.5 * float(slope.std()))
    assert float(slope.std()) < 0.25


def test_pooling_moves_an_unsure_group_towards_the_rest():
    depths = [*[posterior(90, 0.05)] * 11, posterior(200, 0.5)]
    population = fit_population(depths, pd.DataFrame(index=range(12)), 0.5, 0)
    pooled, k = pooled_pmfs(population), np.arange(1000)
    assert float(population.sample.posterior["k"].median()) == pytest.approx(90, rel=0.1)
    assert pooled[0] @ k == pytest.approx(90, abs=2)
    assert pooled[-1] @ k < 120


@pytest.mark.slow
@pytest.mark.usefixtures("blank_images")
def test_the_command_finds_an_effect_beside_a_group_with_no_agreement(cli, tmp_path):
    ranks = pd.concat(
        {name: lists.ranks for name, lists in GROUPS.items()}, names=["group", "item"]
    )
    (-ranks).to_csv(tmp_path / "lists.csv")
    DOSE[::-1].rename_axis("group").to_csv(tmp_path / "doses.csv")
    flags = "--group", "group", "--item", "item", "--method", "bayes", "--reference", "reference"
    flags += "--covariates", tmp_path / "doses.csv", "--json", "--out", tmp_path / "out"
    out = json.loads(cli("depth", tmp_path / "lists.csv", *flags).stdout)
    depths = rd.load(tmp_path / "out/bayes.nc")
    effect = depths.effects().loc["dose"]
    assert effect["low"] < 0.3 < effect["high"] < effect["low"] + 0.2
    assert f"multiplies the depth by {np.exp(effect['estimate']):.2f}" in out["answer"]
    assert "No agreement is found in 'g'" in out["answer"]
    assert "no depth" in depths.plot_effects().axes[0].get_legend_handles_labels()[1]


def test_groups_that_all_lack_a_depth_give_the_prior_and_a_warning():
    groups = {name: rd.simulate.multistage(60, random_seed=i).data for i, name in enumerate("abc")}
    with short_chains():
        depths = rd.depth_by_group(
            groups, covariates=DOSE.reset_index(), shape="fade", draws=20, **QUIET
        )
    assert any("Only 0 of the groups" in each for each in depths.warnings)
    assert "cannot be estimated" in depths.answer
    assert depths.plot_effects().get_suptitle()


@pytest.mark.slow
def test_a_covariate_that_abolishes_agreement_is_not_said_to_change_nothing():
    groups = {i: rd.simulate.multistage(120, 25 * (i < 4), random_seed=i).data for i in range(7)}
    arms = pd.DataFrame({"arm": ["control"] * 4 + ["treated"] * 3})
    answer = rd.depth_by_group(groups, covariates=arms, reference="reference", **QUIET).answer
    assert answer.startswith("The effect of 'arm: treated against control' cannot be estimated")
    assert "no clear change" not in answer


def test_a_file_whose_groups_are_in_a_later_column_loses_no_covariate(tmp_path):
    table = DOSE.assign(arm=list("xyxyxyy")).rename_axis("cluster").reset_index()
    for columns in (
        ["cluster", "dose", "arm"],
        ["arm", "dose", "cluster"],
        ["dose", "cluster", "arm"],
    ):
        table[columns].to_csv(path := tmp_path / "groups.csv", index=False)
        found = _columns(read_item_table(path, {}), list(GROUPS))
        assert found["dose"].tolist() == DOSE["dose"].tolist()
        assert found["arm: x against y"].tolist() == [1, 0, 1, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        (DOSE["dose"], "DataFrame"),
        (DOSE.set_axis(list("tuvwxyz")), "no row for"),
        (DOSE.iloc[1:], "no row for"),
        (DOSE.assign(arm=["x", "y", "X", "y", "x", "y", "x"]), "differ only in case"),
        (DOSE.assign(site=1), "'site' is the same"),
        (DOSE.assign(twice=2 * DOSE["dose"]), "cannot be told apart"),
    ],
)
def test_a_bad_table_is_refused_before_any_fit(covariates, message):
    with pytest.raises(rd.InputError, match=message):
        rd.depth_by_group(GROUPS, covariates=covariates)
