"""The sampler and the evidence, on posteriors that are known, and what JAX cannot run."""

import multiprocessing
import sys

import jax
import numpy as np
import pymc as pm
import pytensor
import pytensor.sparse
import pytensor.tensor as pt
import pytest
from arviz_stats import ess
from helpers import QUIET, assert_near, short_chains
from scipy import sparse, special, stats

import rankdepth as rd
from rankdepth.inference.arguments import like_size
from rankdepth.inference.compiling import density_of
from rankdepth.inference.evidence import log_evidence
from rankdepth.inference.graph import graph_of
from rankdepth.inference.modes import major_modes
from rankdepth.inference.programs import own_settings
from rankdepth.inference.to_jax import trace

SIZE = 6
SCALES = np.geomspace(1e-3, 1e3, SIZE)


def bumps(means, roots, masses, df):
    """A mixture of t distributions. Its numbers are data, so one program serves all such tests."""
    inverses, log_volumes = np.linalg.inv(roots), np.linalg.slogdet(roots)[1]
    constant = stats.multivariate_t(np.zeros(SIZE), df=df).logpdf(np.zeros(SIZE))
    with pm.Model() as model:
        gaps = pm.Flat("x", shape=SIZE) - pm.Data("means", np.array(means, float))
        distance = ((pm.Data("inverses", inverses) * gaps[:, None]).sum(axis=2) ** 2).sum(axis=1)
        heights, df = (
            pm.Data("heights", np.log(masses) + constant - log_volumes),
            pm.Data("df", 1.0 * df),
        )
        pm.Potential("p", pm.math.logsumexp(heights - (df + SIZE) / 2 * pt.log1p(distance / df)))
    return model


@pytest.fixture
def in_python():
    """The fallback without its compiler, which takes far longer than these models do."""
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        yield


def stretched():
    root = SCALES[:, None] * np.linalg.cholesky(0.95 + 0.05 * np.eye(SIZE))
    return bumps([SCALES] * 2, [root] * 2, [0.5, 0.5], 30)


def test_correlated_parameters_of_any_scale_get_their_known_quantiles():
    tree = rd.sample_model(stretched(), random_seed=1, **QUIET)
    for i, scale in enumerate(SCALES):
        assert_near(tree["posterior"]["x"][..., i].values, stats.t(30, scale, scale))
    assert float(tree["sample_stats"]["n_steps"].mean()) < 15
    assert set(tree["sample_stats"]) == {
        "diverging",
        "energy",
        "lp",
        "n_steps",
        "step_size",
        "tree_depth",
    }


def test_the_draws_do_not_depend_on_threads_or_on_pauses(monkeypatch):
    with short_chains():
        first = rd.sample_model(stretched(), draws=100, tune=100, random_seed=1, **QUIET)
        monkeypatch.setattr("rankdepth.inference.programs._PAUSE", 0)
        with rd.arrays.one_thread():
            again = rd.sample_model(stretched(), draws=100, tune=100, random_seed=1, **QUIET)
    for group in ("posterior", "sample_stats"):
        assert again[group].equals(first[group])


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1, 20])
def test_importance_sampling_finds_a_known_integral_within_its_stated_error(scale):
    """Two heavy-tailed bumps of mass 2 and 1, where Laplace's method is off by a third or more."""
    means, roots = (
        scale * np.outer([0, 9], np.ones(SIZE)),
        [scale * np.eye(SIZE) * sd for sd in (1, 0.5)],
    )
    density = density_of(bumps(means, roots, [2, 1], 6))
    modes = major_modes(density, list(means + 0.3 * scale))
    values, errors = np.transpose(
        [log_evidence(density, modes, np.random.default_rng(i))[:2] for i in range(20)]
    )
    assert len(modes) == 2
    assert errors.max() < 0.2
    # The stated error has a margin for heavy weights that a run did not meet.
    assert 0.25 < values.std() / errors.mean() < 1
    assert values.mean() == pytest.approx(np.log(3), abs=4 * values.std() / np.sqrt(20))


def test_importance_sampling_goes_on_from_earlier_rounds():
    means = np.outer([0, 9], np.ones(SIZE))
    density = density_of(bumps(means, [np.eye(SIZE) * sd for sd in (1, 0.5)], [2, 1], 6))
    modes, rng = major_modes(density, list(means + 0.3)), np.random.default_rng(0)
    first = log_evidence(density, modes, rng)
    same = log_evidence(density, modes, rng, least_ess=first.ess, earlier=first.rounds)
    assert (len(same.rounds), same.value) == (len(first.rounds), first.value)
    more = log_evidence(density, modes, rng, 500, 4 * first.ess, 20_000, first.rounds)
    assert more.ess >= 4 * first.ess
    at_second = np.mean(more.points.mean(axis=1) > 4.5)
    assert at_second == pytest.approx(1 / 3, abs=4 * np.sqrt(2 / 9 * (1 / more.ess + 1 / 20_000)))


@pytest.mark.slow
def test_resampled_points_are_worth_what_is_stated():
    means = np.outer([0, 0], np.ones(SIZE))
    density = density_of(bumps(means, [np.eye(SIZE)] * 2, [1, 1], 30))
    modes = major_modes(density, [means[0] + 0.3])
    runs = [log_evidence(density, modes, np.random.default_rng(i), 500, 0, 600) for i in range(40)]
    scores = [each.points.mean(axis=0) * np.sqrt(each.worth * 28 / 30) for each in runs]
    assert np.mean(np.square(scores)) == pytest.approx(1, abs=3 * np.sqrt(2 / np.size(scores)))
    assert np.median([each.pareto_k() for each in runs]) < 0.5
    heavy = np.log(stats.pareto.rvs(0.7, size=4000, random_state=0))
    assert runs[0]._replace(log_weights=heavy).pareto_k() > 1


@pytest.mark.slow
def test_very_many_parameters_and_an_impossible_region():
    """JAX drops PyMC's checks of parameters. The sd below must still be positive."""
    sd = np.geomspace(0.01, 100, 300)
    with pm.Model() as model:
        # All of them move together, three times as far as each does alone.
        pm.Normal("x", sd * pm.Normal("common", 0, 3), sd)
        pm.Normal("y", 0, pm.Normal("sd", 9, 1), observed=9.0)
    density = density_of(model)
    assert density(density.point(sd=-1))[0] == -np.inf
    draws = rd.sample_model(model, random_seed=1, **QUIET)["posterior"]
    for i in (0, 150, 299):
        assert_near(draws["x"][..., i].values, stats.norm(0, sd[i] * 10**0.5))
    assert ess(draws["common"].values) > 280


def gradient_at(point, model):
    """What JAX makes of a model, without the sampler's loop, which is slow to compile."""
    graph = graph_of(model, {}, (), lift=True)
    with own_settings():
        return np.asarray(trace(graph).value_and_gradient(point, *graph.data)[1])


def test_a_branch_that_is_not_taken_leaves_the_gradient_alone():
    """Far from its bounds, a truncated normal's normaliser overflows in the other branch."""
    with pm.Model() as model:
        pm.TruncatedNormal("x", pm.Flat("mean"), 0.01, lower=-5, upper=5, observed=0.02)
    assert gradient_at(np.zeros(1), model) == pytest.approx([0.02 / 0.01**2])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "slope"),
    [
        (pt.softplus, special.expit),
        (pt.sigmoid, stats.logistic.pdf),
        (lambda x: pt.log1mexp(-abs(x)), lambda x: np.sign(x) / special.expm1(abs(x))),
        (lambda x: pm.logp(pm.Logistic.dist(), x), lambda x: -np.tanh(x / 2)),
    ],
)
def test_functions_that_avoid_overflow_keep_their_gradient_far_out(function, slope):
    """A gradient of NaN is a wall, which cuts off part of a posterior."""
    points = np.outer([1, -1], [1e-20, 1e-3, 1, 40, 800, 1e5]).ravel()
    with pm.Model() as model:
        pm.Potential("total", function(pm.Flat("x", shape=len(points))).sum())
    assert gradient_at(points, model) == pytest.approx(slope(points), abs=1e-9, rel=1e-9)


def test_fitting_leaves_jaxs_precision_as_the_user_had_it():
    density_of(stretched())(SCALES)
    assert not jax.config.jax_enable_x64


def test_sizes_are_few_and_waste_little():
    sizes = np.array([like_size(n, 16) for n in range(1, 1000)])
    assert np.unique(sizes)[:6].tolist() == [16, 24, 32, 48, 64, 96]
    assert np.all(
        (sizes >= np.arange(1, 1000)) & (sizes <= np.maximum(16, 1.5 * np.arange(1, 1000)))
    )


class Doubled(pytensor.graph.Op):
    """An operation that only Python can run."""

    __props__ = ()
    itypes = otypes = (pt.dscalar,)

    def perform(self, node, inputs, outputs):
        outputs[0][0] = np.array(2 * inputs[0])

    def L_op(self, inputs, outputs, gradients):
        return [2 * gradients[0]]


@pytest.mark.usefixtures("in_python")
@pytest.mark.filterwarnings("ignore:.*L_op:FutureWarning")
def test_a_graph_with_no_jax_form_goes_to_nutpie_with_a_note():
    def doubled(votes):
        with pm.Model(coords={"item": list(votes.items)}) as model:
            half = pm.Normal("half")
            pm.Deterministic("strength", half * np.array([1, -1]), dims="item")
            pm.Normal("seen", Doubled()(half), observed=1.0)
        return model

    votes = rd.simulate.survey(2, random_seed=1).data
    fit = rd.bradley_terry(votes, pymc_model=doubled, **QUIET)
    assert_near(fit.group("posterior")["half"].values, stats.norm(0.4, 0.2**0.5))
    assert "so nutpie sampled" in fit.notes[-1]
    assert "NUTS (nutpie" in fit.methods


@pytest.mark.slow
@pytest.mark.usefixtures("in_python")
@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix], ids=["dense", "sparse"])
def test_models_that_differ_in_one_constant_get_their_own_answers(form):
    for weight in (2.0, 3.0):
        matrix = form(np.array([[1, weight], [0, 1]]))
        with pm.Model() as model:
            x = pm.Flat("x", shape=(2, 1))
            product = (
                pytensor.sparse.structured_dot(matrix, x) if sparse.issparse(matrix) else matrix @ x
            )
            pm.Potential("p", product.sum())
        assert density_of(model)(np.ones(2))[1].tolist() == [1, 1 + weight]


def test_models_that_read_different_arrays_of_one_shape_have_different_names():
    def digest(used):
        with pm.Model() as model:
            slope, arrays = pm.Normal("slope"), np.random.default_rng(0).normal(size=(3, 20))
            means = [pm.Deterministic(f"mean {i}", slope * arrays[i]) for i in (0, 1)]
            pm.Normal("y", means[used], observed=arrays[2])
        with own_settings():
            return trace(graph_of(model, {}, (), lift=True)).digest()

    assert digest(0) != digest(1)


def test_a_large_constant_that_stays_in_the_code_is_part_of_its_name():
    def digest(at):
        with pm.Model() as model:
            pm.Potential(
                "p", pt.switch(np.arange(50_000) == at, pm.Flat("x", shape=50_000), 0).sum()
            )
        with own_settings():
            return trace(graph_of(model, {}, (), lift=True)).digest()

    assert digest(30_000) == digest(30_000) != digest(30_001)


@pytest.mark.slow
@pytest.mark.usefixtures("in_python")
def test_a_conditional_autoregression_has_its_density():
    ring = np.roll(np.eye(5), 1, axis=0) + np.roll(np.eye(5), -1, axis=0)
    for neighbours in (ring, 1 - np.eye(5)):
        with pm.Model() as model:
            pm.CAR("x", np.zeros(5), sparse.csr_matrix(neighbours), 0.5, 2.0, shape=5)
        precision, x = 2 * (np.diag(neighbours.sum(axis=0)) - 0.5 * neighbours), np.arange(5.0)
        assert density_of(model)(x)[1] == pytest.approx(-precision @ x)


def _in_a_fork(answers):
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        answers.put(density_of(stretched())(SCALES)[0])


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_process_that_was_forked_after_a_fit_does_not_hang():
    expected, context = density_of(stretched())(SCALES)[0], multiprocessing.get_context("fork")
    child = context.Process(target=_in_a_fork, args=[answers := context.Queue()], daemon=True)
    child.start()
    assert answers.get(timeout=60) == pytest.approx(expected)
    child.join()


@pytest.mark.parametrize(
    ("variable", "message"),
    [(lambda: pm.Poisson("n", 2), "discrete 'n'"), (lambda: None, "no unobserved variable")],
)
def test_a_model_that_nuts_cannot_sample_is_refused(variable, message):
    with pm.Model() as model:
        variable()
    with pytest.raises(rd.InputError, match=message):
        rd.sample_model(model, **QUIET)


def test_a_density_that_is_nowhere_finite_is_refused():
    with pytest.raises(rd.InputError, match="not finite"):
        rd.sample_model(bumps(np.full((2, SIZE), np.inf), [np.eye(SIZE)] * 2, [1, 1], 6), **QUIET)
