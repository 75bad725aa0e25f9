"""Each default fit samples its PyMC model, whatever the data that its code was compiled for."""

from importlib import import_module

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from depth_fits import ONE_WAY
from helpers import (
    CLIFF,
    NUTS,
    QUIET,
    calibrated,
    doubts_allowed,
    pymc_logp,
    short_chains,
    summaries,
)
from scipy import stats

import rankdepth as rd
from rankdepth.inference import compiling, programs
from rankdepth.inference.bending import KNEES
from rankdepth.inference.fallback import NutpieDensity
from rankdepth.inference.graph import graph_of
from rankdepth.inference.uncompiled import uncompiled
from rankdepth.models.bradley_terry.model import to_sample
from rankdepth.models.bradley_terry.spec import BRADLEY_TERRY_PRIORS

simulate = rd.simulate


def ballots(seed):
    rng = np.random.default_rng(seed)
    return rd.Ballots.from_orders(
        [rng.permutation(4 + seed)[:4].tolist() for _ in range(20 + seed)]
    )


def scores(seed):
    return simulate.benchmark(4 + seed, 7 + seed, random_seed=seed).data


#: By model: the fit and its options, its data by seed, the module with its `model_of`, a variable.
MODELS = {
    "cliff": (
        rd.bayes_depth, CLIFF | ONE_WAY,
        lambda i: simulate.multistage(200 + 50 * i, 90, start=0.1, stop=0.03, random_seed=i).data,
        "depth.target", "stray",
    ),
    "fade": (
        rd.bayes_depth, QUIET | ONE_WAY | {"shape": "fade"},
        lambda i: simulate.effects(1500 * i, 250, correlation=0.4, random_seed=i).data,
        "depth.target", "background_level",
    ),
    "replicability": (
        rd.replicability, QUIET, lambda i: simulate.effects(2000 * i, 200, random_seed=i).data,
        "replicability.model", "effect",
    ),
    "votes": (
        rd.bradley_terry, QUIET | {"order_effect": True, "rater_effects": True},
        lambda i: simulate.survey(4 + i, 6 + i, 30, tie=0.5, order_effect=0.4, random_seed=i).data,
        "bradley_terry.model", "tie",
    ),
    "ballots": (rd.plackett_luce, NUTS, ballots, "plackett_luce.model", "scale"),
    "sensitivity": (rd.bayes_sensitivity, QUIET, scores, "sensitivity.fit", "noise_sd"),
}  # fmt: skip
each_model = pytest.mark.parametrize("name", MODELS)


def fitted(name, seed=1, **how):
    function, options, data, *_ = MODELS[name]
    with short_chains() if "draws" in how else doubts_allowed():
        return function(data(seed), **options | how)


def chains_of(fit):
    return fit.data["form_0/posterior" if fit.kind == "bayes_depth" else "posterior"].dataset


class Caught(Exception):
    pass


def recipe_of(name, seed, monkeypatch, **how):
    """The first model that the fit asks for."""

    def caught(recipe, _skip):
        raise Caught(recipe)

    with monkeypatch.context() as patch:
        patch.setattr(compiling, "_of_recipe", caught)
        with pytest.raises(Caught) as raised:
            fitted(name, seed, **how)
    return raised.value.args[0]


@pytest.mark.slow
@each_model
def test_the_data_reach_a_graph_only_as_its_arguments(name, monkeypatch):
    recipes = [recipe_of(name, seed, monkeypatch) for seed in (1, 2)]
    first, second = (graph_of(r.model(), r.arguments, (), lift=False) for r in recipes)
    assert recipes[0].build is import_module(f"rankdepth.models.{MODELS[name][3]}").model_of
    assert repr(recipes[0].options) == repr(recipes[1].options)
    assert first.computes_as(second)
    assert set(first.layout.arguments) <= {*recipes[0].arguments, KNEES}


def other_numbers(priors):
    """Each number of each prior, changed by an amount of its own."""
    rng = np.random.default_rng(0)
    return {
        name: {key: value + rng.uniform(0.1, 0.5) for key, value in prior.parameters.items()}
        for name, prior in priors.items()
    }


@pytest.mark.slow
@each_model
def test_other_numbers_in_the_priors_compile_nothing_and_give_their_density(name, monkeypatch):
    first = recipe_of(name, 1, monkeypatch)
    usual = compiling.density_of(first)
    second = recipe_of(name, 1, monkeypatch, priors=other_numbers(first.priors))
    monkeypatch.setattr(compiling, "_traced", lambda _: pytest.fail("It was traced again."))
    changed = compiling.density_of(second)
    # Built outside its recipe, a model has the priors' numbers as constants.
    graph = graph_of(second.build(second.spec), second.arrays, (), lift=False)
    logp = pytensor.function(
        graph.inputs, graph.outputs[0], mode=uncompiled(), on_unused_input="ignore"
    )
    point = np.random.default_rng(0).normal(0, 0.3, len(usual.layout.start))
    with np.errstate(all="ignore"):
        assert changed(point)[0] == pytest.approx(logp(point, *graph.data), abs=1e-6)
    assert abs(changed(point)[0] - usual(point)[0]) > 0.01


def test_a_model_with_tastes_takes_its_priors_numbers_as_data_too():
    votes = MODELS["votes"][2](1)
    specs = [
        rd.blocks.contests(votes, varies_by="rater", order_effect=True, priors=priors)
        for priors in (None, other_numbers(BRADLEY_TERRY_PRIORS))
    ]
    first, second = (graph_of(to_sample(spec), {}, (), lift=True) for spec in specs)
    assert first.computes_as(second)
    given = dict(zip(second.layout.arguments, second.data, strict=True))
    assert given["taste.mu"] == specs[1].priors["taste"]["mu"]


@pytest.mark.slow
@each_model
def test_the_gradient_is_finite_far_from_the_start(name, monkeypatch):
    density = compiling.density_of(recipe_of(name, 1, monkeypatch))
    start = density.layout.start
    logp, gradient = density.at(np.random.default_rng(0).normal(start, 1.5, (500, len(start))))
    assert np.isfinite(logp).all()
    assert np.isfinite(gradient).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("cliff", "fade")])
def test_the_compiled_density_is_the_public_models_with_normals_for_padding(name, monkeypatch):
    density = compiling.density_of(recipe_of(name, 1, monkeypatch))
    model = fitted(name, draws=10, tune=20).pymc_model
    logp, start, gaps = pymc_logp(model), model.initial_point(), []
    for point in np.random.default_rng(0).normal(0, 0.3, (4, len(density.layout.start))):
        values, spare = {}, 0.0
        for variable, value in zip(model.free_RVs, model.value_vars, strict=True):
            *rows, size = (shape := start[value.name].shape) or (1,)
            own = point[density.layout.places[variable.name]].reshape(*rows, -1)
            values[value.name] = own[..., :size].reshape(shape)
            spare += stats.norm.logpdf(own[..., size:]).sum()
        with np.errstate(all="ignore"):
            gaps.append(density(point)[0] - spare - logp(values))
    assert np.ptp(gaps) < 1e-6


def test_the_users_precision_does_not_reach_the_kept_code(monkeypatch):
    recipe = recipe_of("ballots", 1, monkeypatch)
    usual = compiling.density_of(recipe)
    monkeypatch.setattr(compiling, "_built_in", {})
    monkeypatch.setattr(programs, "load_pointer", lambda _: None)
    monkeypatch.setattr(compiling, "_compiled", lambda _: pytest.fail("It became other code."))
    with pytensor.config.change_flags(floatX="float32"):
        again = compiling.density_of(recipe)
    point = np.random.default_rng(0).normal(size=len(usual.layout.start))
    assert again.program is not usual.program
    assert again(point)[0] == pytest.approx(usual(point)[0], rel=1e-13)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ballots", *calibrated(*sorted({*MODELS} - {"ballots"}))])
def test_a_change_to_the_graph_changes_the_default_fit(name, monkeypatch):
    module, variable = import_module(f"rankdepth.models.{MODELS[name][3]}"), MODELS[name][4]
    before, built_in = chains_of(fitted(name))[variable].values, module.model_of
    target = np.quantile(before, 0.95)

    def changed(spec):
        with built_in(spec) as model:
            # A cliff is weighed against a fade, which may lack the variable.
            own = model.named_vars.get(variable, pt.as_tensor(target))
            pm.Potential("pull", -0.5 * ((own - target) / (before.std() / 10)) ** 2)
        return model

    monkeypatch.setattr(module, "model_of", changed)
    after = chains_of(fitted(name, draws=100, tune=100))[variable].values
    assert after.mean() == pytest.approx(target, abs=before.std() / 5)


@pytest.mark.calibration
@each_model
def test_nutpie_finds_the_same_means_and_quantiles(name, monkeypatch):
    """Here nutpie calls the compiled gradient. The calibration has it compile the model too."""
    ours = chains_of(fitted(name))
    monkeypatch.setattr(programs.CompiledDensity, "sample", NutpieDensity.sample)
    monkeypatch.setattr(programs.CompiledDensity, "_chain", NutpieDensity._chain, raising=False)
    theirs = chains_of(fitted(name))
    assert list(ours) == list(theirs)
    for variable in (
        n
        for n in ours
        if ours[n].dtype == float and n not in ("curve", "tau", "fall", "background_strength")
    ):
        (first, error), (second, more) = (summaries(x[variable].values) for x in (ours, theirs))
        assert np.all(abs(first - second) <= 5 * np.hypot(error, more)), variable
