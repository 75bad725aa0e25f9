"""The PyMC engine against the accelerators, priors of other families, and compiled graphs."""

import numpy as np
import pytensor.tensor as pt
import pytest
from arviz_stats import mcse
from helpers import CLIFF, DEPTH, QUIET, doubts_allowed
from pytensor.compile.ops import wrap_py

import rankdepth as rd
from rankdepth.inference import nuts
from rankdepth.inference.graph_cache import compile_graph

FITS = {
    "depth": lambda **how: rd.bayes_depth(
        rd.simulate.multistage(300, 90, start=0.1, stop=0.03, random_seed=4).data, **CLIFF | how
    ),
    "fade": lambda **how: rd.bayes_depth(
        rd.simulate.effects(1500, 250, correlation=0.4, random_seed=1).data, **DEPTH | how
    ),
    "votes": lambda **how: rd.bradley_terry(
        rd.simulate.survey(8, 8, 40, tie=0.5, order_effect=0.4, random_seed=1).data,
        order_effect=True,
        rater_effects=True,
        **QUIET | how,
    ),
    "scores": lambda **how: rd.bayes_sensitivity(
        rd.simulate.benchmark(5, 8, random_seed=1).data, **QUIET | how
    ),
}


def assert_same_posterior(first, second):
    ours, theirs = (fit.group("posterior") for fit in (first, second))
    for name, values in ours.items():
        assert values.dims == theirs[name].dims
        errors = [mcse(each[[name]].astype(float))[name] for each in (ours, theirs)]
        gap = (values - theirs[name]).mean(("chain", "draw"))
        assert np.all(abs(gap) <= 4.5 * np.hypot(*errors)), name


@pytest.mark.parametrize("name", FITS)
def test_the_engines_agree(name):
    # A fixed length keeps one stray divergence from setting off two much longer runs.
    with doubts_allowed():
        fast, plain = (FITS[name](draws=600, engine=engine) for engine in ("auto", "pymc"))
    assert plain.diagnostics["r_hat"] < 1.05
    assert (fast.settings["engine"], plain.settings["engine"]) == ("accelerator", "pymc")
    assert_same_posterior(fast, plain)
    assert plain.tables().keys() == fast.tables().keys()


def test_the_public_route_takes_over_when_nutpies_classes_change(monkeypatch):
    fast = FITS["votes"]()
    monkeypatch.setattr(nuts, "_private_model", lambda *_: nuts._nutpie()._lib.Renamed)
    assert_same_posterior(fast, FITS["votes"]())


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
    assert "built-in" in rd.compare(rd.elo(votes), again).answer


def test_the_depths_prior_takes_any_family():
    lists = rd.simulate.multistage(100, 40, random_seed=1).data
    priors = {"depth": {"dist": "DiscreteUniform", "lower": 10, "upper": 20}}
    fit = rd.bayes_depth(lists, tail="noise", priors=priors, **DEPTH)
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
        FITS["votes"](priors={"scale": prior})


def test_laplace_refuses_what_it_does_not_implement():
    with pytest.raises(rd.InputError, match="only the built-in model"):
        FITS["votes"](method="laplace", priors={"scale": {"dist": "HalfNormal"}})


def test_a_compiled_graph_is_kept_by_its_structure(tmp_path, monkeypatch):
    monkeypatch.setenv("RANKDEPTH_CACHE", str(tmp_path))
    x, point = pt.dvector(shape=(5,)), np.ones(5)

    def run(graph):
        return float(compile_graph(x, [graph])(point)[0]), len(list(tmp_path.glob("models/*")))

    assert run((x * np.arange(5.0)).sum() + 1) == (11, 1)
    assert run((x * np.arange(1.0, 6)).sum() + 1) == (16, 1)
    assert run((x * np.arange(5.0)).sum() + 2) == (12, 2)
    for file in tmp_path.glob("models/*"):
        file.write_bytes(b"cut short")
    assert run((x * np.arange(5.0)).sum() + 1) == (11, 2)
    assert run(wrap_py([pt.dvector], [pt.dscalar])(lambda v: np.array(v.sum()))(x)) == (5, 2)
