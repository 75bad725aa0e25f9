"""Priors of other families than the default."""

import numpy as np
import pytest
from helpers import QUIET

import rankdepth as rd

VOTES = rd.simulate.survey(8, 8, 40, random_seed=1).data


@pytest.mark.slow
def test_a_prior_of_another_family_gives_its_own_posterior(write, tmp_path):
    """Two items have one gap, which is √2 scales wide. Integrate over both."""
    votes = rd.read_comparisons(write("winner,loser\n" + "x,y\n" * 14 + "y,x\n" * 2))
    priors = write('[scale]\ndist = "Uniform"\nlower = 0.2\nupper = 0.4\n', "priors.toml")
    fit = rd.bradley_terry(votes, priors=priors, **QUIET)
    gap, scale = np.meshgrid(np.linspace(-4, 4, 801), np.linspace(0.2, 0.4, 201))
    weight = np.exp(14 * gap - 16 * np.logaddexp(0, gap) - gap**2 / 4 / scale**2) / scale
    draws = 2 * fit.group("posterior")["strength"].sel(item="x")
    error = float(draws.std()) / np.sqrt(fit.diagnostics["ess"])
    assert float(draws.mean()) == pytest.approx(np.average(gap, weights=weight), abs=4 * error)
    again = rd.load(fit.save(tmp_path / "fit.nc"))
    assert again.priors["scale"] == {"dist": "Uniform", "lower": 0.2, "upper": 0.4}
    assert again.with_prior(50).group("prior")["scale"].max() <= 0.4
    assert "built-in" in rd.compare(rd.elo(votes), again).details


@pytest.mark.slow
def test_the_depths_prior_takes_any_family(effort):
    lists = rd.simulate.multistage(100, 40, random_seed=1).data
    priors = {"depth": {"dist": "DiscreteUniform", "lower": 10, "upper": 20}}
    fit = rd.bayes_depth(lists, tail="noise", priors=priors, **QUIET, **effort)
    assert fit.settings["shape"] == "cliff"
    assert fit.k_pmf[10:21].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ({"dist": "Normal", "mu": 0, "sigma": 1}, "is positive, and this Normal allows other"),
        ({"dist": "HalfNormul"}, "name of a continuous PyMC distribution"),
        ({"dist": "Poisson", "mu": 2}, "name of a continuous PyMC distribution"),
        ({"dist": "HalfNormal", "width": 1}, "HalfNormal has no parameter 'width'"),
        ({"dist": "HalfNormal", "sigma": -1}, "HalfNormal refuses"),
        ({"dist": "Gamma"}, "Gamma refuses"),
        ({"dist": "HalfNormal", "sigma": "1"}, "scale.sigma must be a finite number"),
    ],
)
def test_a_bad_family_is_refused(prior, message):
    with pytest.raises(rd.InputError, match=message):
        rd.bradley_terry(VOTES, priors={"scale": prior})


def test_laplace_refuses_what_it_does_not_implement():
    with pytest.raises(rd.InputError, match="only the built-in model"):
        rd.bradley_terry(VOTES, method="laplace", priors={"scale": {"dist": "HalfNormal"}})
