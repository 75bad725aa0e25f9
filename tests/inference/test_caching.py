"""Compiled code on disk is never stale, and never required."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import rankdepth as rd
from rankdepth.inference import compiling, programs
from rankdepth.inference.arguments import argument
from rankdepth.inference.priors import Prior, normal

PROBE = """
from rankdepth.arrays import kernel
from rankdepth.inference.arguments import argument
from rankdepth.other import scaled


@kernel
def twice(x):
    return 2 * scaled(x)


def model_of(_):
    import pymc as pm

    with pm.Model() as model:
        pm.Potential("p", 3 * argument("slope", 1.0) * pm.Flat("x"))
    return model
"""
OTHER = """
from rankdepth.arrays import kernel


@kernel
def scaled(x):
    return 5 * x
"""
#: Only tracing a model imports PyMC, and only compiling it imports BlackJAX.
RUN = """
import sys, numpy as np
from rankdepth import probe
from rankdepth.inference.compiling import Recipe, density_of
density = density_of(Recipe(probe.model_of, None, (), {"slope": float(sys.argv[1])}, {}))
loaded = [name for name in ("pymc", "blackjax") if name in sys.modules]
print(probe.twice(1), density(np.ones(1))[0], *loaded)
"""


@pytest.fixture
def installed(tmp_path):
    """A copy of the package, with a model and two kernels of its own."""
    copy = tmp_path / "site/rankdepth"
    shutil.copytree(Path(rd.__file__).parent, copy)
    (copy / "probe.py").write_text(PROBE)
    (copy / "other.py").write_text(OTHER)
    return copy


@pytest.fixture
def printed(installed, tmp_path):
    """What the copy prints for each slope, in processes that run at the same time."""
    env = os.environ | {"PYTHONPATH": str(installed.parent), "RANKDEPTH_CACHE": str(tmp_path / "c")}

    def printed(*slopes):
        commands = [[sys.executable, "-c", RUN, str(slope)] for slope in slopes]
        started = [
            subprocess.Popen(c, env=env, stdout=subprocess.PIPE, text=True) for c in commands
        ]
        return [process.communicate()[0].strip() for process in started]

    return printed


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


@pytest.mark.slow
def test_two_processes_fill_a_cache_and_later_ones_redo_only_what_an_edit_changed(
    installed, printed
):
    first, second = printed(1, 2)
    assert first.startswith("10 3.0 pymc")
    assert second.startswith("10 6.0 pymc")
    assert printed(4) == ["10 12.0"]

    edit(installed / "probe.py", "@kernel", "# A comment.\n@kernel")
    edit(installed / "inference/kernel.py", '"""The one loop', '# A comment.\n"""The only loop')
    edit(installed / "inference/diagnostics.py", "MIN_ESS = 400", "MIN_ESS = 500")
    assert printed(2) == ["10 6.0 pymc"]

    edit(installed / "probe.py", "3 *", "17 *")
    edit(installed / "other.py", "5 *", "50 *")
    assert printed(1) == ["100 17.0 pymc blackjax"]


def test_an_edit_to_the_loop_renames_every_program_and_one_to_its_words_does_not(
    installed, monkeypatch
):
    usual, loop = programs._path("programs", "digest"), installed / "inference/kernel.py"
    monkeypatch.setattr(programs, "__file__", str(installed / "inference/programs.py"))
    monkeypatch.setattr(programs, "_environment", programs._environment.__wrapped__)
    edit(loop, '"""The executable', '# A comment.\n    """The machine code')
    assert programs._path("programs", "digest") == usual
    edit(loop, '"lp": state.logdensity', '"lp": -state.logdensity')
    assert programs._path("programs", "digest") != usual


def test_all_that_the_loop_imports_is_part_of_a_programs_name():
    tree = ast.parse(Path(programs.__file__).with_name("kernel.py").read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    for node in (node for node in imports if node.module.startswith("rankdepth")):
        if node.module.rpartition(".")[2] + ".py" not in programs._LOOP_FILES:
            assert {each.name for each in node.names} <= {"Traced", *programs._LOOP_CONSTANTS}


def sloped(name):
    with pm.Model() as model:
        pm.Potential("p", argument("slope", 1.0) * pm.Flat(name))
    return model


@pytest.mark.slow
def test_recipes_that_share_a_program_keep_their_names_and_outlive_its_loss(compiled, tmp_path):
    def names_and_count(name):
        compiling._built_in.clear()
        density = compiling._of_recipe(compiling.Recipe(sloped, name, name, {"slope": 2.0}, {}), ())
        assert density(np.ones(1))[0] == 2
        return list(density.values(np.ones((1, 1)))), compiled.count

    assert [names_and_count(name) for name in "xyxy"] == [(["x"], 1), (["y"], 1)] * 2
    for pointer in tmp_path.glob("pointers/*"):
        pointer.write_bytes(pointer.read_bytes()[:-1])
    assert names_and_count("x") == (["x"], 1)
    shutil.rmtree(tmp_path / "programs")
    assert [names_and_count(name) for name in "xy"] == [(["x"], 2), (["y"], 2)]


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """A model's slope, and how often it has been compiled, as if each call were a new process."""
    monkeypatch.setenv("RANKDEPTH_CACHE", str(tmp_path))
    real, done = compiling._compiled, []

    def counted(traced):
        slope.count += 1
        done[:] = done or [real(traced)]
        return done[0]

    def slope(values):
        compiling._recent.clear()
        with pm.Model() as model:
            pm.Potential("p", pm.Flat("x", shape=len(values)) @ values)
        return compiling.density_of(model)(np.zeros(len(values)))[1].tolist(), slope.count

    slope.count = 0
    monkeypatch.setattr(compiling, "_compiled", counted)
    return slope


@pytest.mark.slow
def test_other_data_share_the_code_and_a_damaged_or_stale_entry_is_made_again(
    compiled, tmp_path, monkeypatch
):
    values = np.arange(20.0)
    assert compiled(values) == (values.tolist(), 1)
    assert compiled(-values) == ((-values).tolist(), 1)
    (entry,) = tmp_path.glob("programs/*")
    whole = entry.read_bytes()
    flipped = whole[:-2000] + bytes([whole[-2000] ^ 1]) + whole[-1999:]
    for count, damaged in enumerate((b"", whole[:1000], flipped), 2):
        entry.write_bytes(damaged)
        assert compiled(values) == (values.tolist(), count)
    assert compiled(values)[1] == 4
    monkeypatch.setattr(programs, "_environment", lambda: "another processor, or another JAX")
    assert compiled(values)[1] == 5
    monkeypatch.setenv("RANKDEPTH_CACHE", str(entry / "not a folder"))
    assert [compiled(values), compiled(values)] == [(values.tolist(), 6), (values.tolist(), 7)]


def only_priors(priors):
    with pm.Model() as model:
        for name, prior in priors.items():
            prior.variable(name)
    return model


def density_of_priors(**priors):
    return compiling._of_recipe(compiling.Recipe(only_priors, priors, (), {}, {}, priors), ())


@pytest.mark.slow
def test_the_bounds_of_a_prior_are_not_kept_from_the_first_fit():
    def bounded(low, high):
        return density_of_priors(
            flat=Prior("Uniform", {"lower": low, "upper": high}),
            cut=Prior("TruncatedNormal", {"mu": 1, "sigma": high, "lower": low}),
        )

    first, second = bounded(0, 1), bounded(2.5, 6.5)
    assert second.program is first.program
    values = second.values(np.zeros((1, 2)))
    assert (values["flat"][0], values["cut"][0]) == pytest.approx((4.5, 3.5))
    # At the middle of an interval, the logistic map has a slope of a quarter of its width.
    expected = np.log(1 / 4) + stats.truncnorm.logpdf(3.5, 1.5 / 6.5, np.inf, 1, 6.5)
    assert second(np.zeros(2))[0] == pytest.approx(expected)


@pytest.mark.slow
def test_priors_that_were_alike_in_the_first_fit_may_differ_later():
    same = normal(0, 1)
    assert density_of_priors(a=same, b=same)(np.zeros(2))[1].tolist() == [0, 0]
    assert density_of_priors(a=same, b=normal(0, 1))(np.zeros(2))[1].tolist() == [0, 0]
    assert density_of_priors(a=same, b=normal(3, 1))(np.zeros(2))[1].tolist() == [0, 3]


def test_a_recipe_refuses_a_priors_number_that_its_code_would_keep():
    priors = {"a": normal(0, 1)}
    with pytest.raises(RuntimeError, match="Add it to the recipe's priors"):
        compiling.Recipe(only_priors, priors, (), {}, {}).model()
    with pytest.raises(RuntimeError, match="Read it from"):
        compiling.Recipe(lambda own: own["a"]["mu"], priors, (), {}, {}, priors).model()
    assert priors["a"].numbers() == {"mu": 0, "sigma": 1}


@pytest.mark.slow
def test_with_nowhere_to_write_a_cache_the_command_runs_without_one(root, python, write):
    env = os.environ | {
        "RANKDEPTH_CACHE": str(write("a file, not a folder") / "cache"),
        # This leaves numba no folder of its own to fall back on.
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    done = python("-m", "rankdepth", "show", root / "models/depth/fit.nc", env=env)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("The lists agree")


def test_a_kept_program_has_its_large_constants_in_full(monkeypatch, tmp_path):
    import jax.numpy as jnp

    from rankdepth.inference.graph import graph_of

    monkeypatch.setenv("RANKDEPTH_CACHE", str(tmp_path))
    with pm.Model() as model:
        pm.Flat("x")
    graph, weights = graph_of(model, {}, (), lift=False), np.random.default_rng(0).random(500)
    with programs.own_settings():
        held = jnp.asarray(weights)
    traced = compiling._traced(graph)._replace(
        value_and_gradient=lambda x: (jnp.sin(held * x).sum(), 0 * x)
    )
    programs.keep("digest", compiling._compiled(traced))
    found = programs.CompiledDensity(graph.layout, [], {}, programs.load("digest"))(np.ones(1))[0]
    assert found == pytest.approx(np.sin(weights).sum(), rel=1e-13)
