"""Compiled code on disk is never stale, and never required."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pymc as pm
import pytest

import rankdepth as rd
from rankdepth.inference import compiling, programs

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
RUN = """
import sys, numpy as np
from rankdepth import probe
from rankdepth.inference.compiling import Recipe, density_of
density = density_of(Recipe(probe.model_of, None, (), {"slope": float(sys.argv[1])}, {}))
print(probe.twice(1), density(np.ones(1))[0], "pymc" in sys.modules)
"""


def test_two_processes_fill_a_cache_a_third_needs_no_pymc_and_an_edit_is_seen(tmp_path):
    installed = tmp_path / "site/rankdepth"
    shutil.copytree(Path(rd.__file__).parent, installed)
    (installed / "probe.py").write_text(PROBE)
    other = "from rankdepth.arrays import kernel\n@kernel\ndef scaled(x): return {} * x"
    (installed / "other.py").write_text(other.format(5))
    env = os.environ | {"PYTHONPATH": str(installed.parent), "RANKDEPTH_CACHE": str(tmp_path / "c")}

    def printed(*slopes):
        commands = [[sys.executable, "-c", RUN, str(slope)] for slope in slopes]
        started = [
            subprocess.Popen(c, env=env, stdout=subprocess.PIPE, text=True) for c in commands
        ]
        return [process.communicate()[0].strip() for process in started]

    assert printed(1, 2) == ["10 3.0 True", "10 6.0 True"]
    assert printed(4) == ["10 12.0 False"]
    (installed / "probe.py").write_text(PROBE.replace("3 *", "17 *"))
    (installed / "other.py").write_text(other.format(50))
    assert printed(1) == ["100 17.0 True"]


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
    programs.keep("key", compiling._compiled(traced), graph.layout)
    program, layout = programs.load("key")
    found = programs.CompiledDensity(layout, [], {}, program)(np.ones(1))[0]
    assert found == pytest.approx(np.sin(weights).sum(), rel=1e-13)
