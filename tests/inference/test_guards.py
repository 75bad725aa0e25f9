"""The engine does not pass a wrong fit, and survives what is around it."""

import os
import sys
import time

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from helpers import QUIET, calibrated, short_chains

import rankdepth as rd
from rankdepth import caching
from rankdepth.inference.power_scaling import top_level

SHORT = QUIET | {"draws": 50, "tune": 50}


@pytest.mark.slow
@pytest.mark.parametrize("index", [[0, 3], [-4, 1], [*range(3)] * 9 + [3], "data", "moving"])
def test_an_index_out_of_range_is_refused(index):
    with pm.Model() as model:
        effect = pm.Normal("effect", shape=3)
        if index == "moving":
            index = pm.math.abs(effect[:1] * 3).astype("int64")
        elif index == "data":
            index = pm.Data("index", np.array([1, 2, 3]))
        pm.Potential("fit", -1e-3 * (effect[index] ** 2).sum())
    with pytest.raises(rd.InputError, match="out of range"), short_chains():
        rd.sample_model(model, **SHORT)


def test_an_index_is_checked_beside_a_part_that_numpy_cannot_run():
    ring = np.roll(np.eye(5), 1, axis=0) + np.roll(np.eye(5), -1, axis=0)
    with pm.Model() as model:
        effect = pm.CAR("effect", np.zeros(5), ring, 0.5, 2)
        pm.Normal("y", effect[[0, 5]], observed=[0, 1])
    with pytest.raises(rd.InputError, match="out of range: index 5"), short_chains():
        rd.sample_model(model, **SHORT)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["response", "curve", "fall"])
def test_no_name_escapes_the_checks(name):
    with pm.Model() as model:
        pm.Normal(name)
    with pytest.warns(rd.RankdepthWarning, match=f"{name} has too few"):
        rd.sample_model(model, **SHORT)


@pytest.mark.slow
def test_any_models_sample_has_its_seed_and_suits_arviz():
    with pm.Model() as model:
        pm.Normal("x")
    first = rd.sample_model(model, random_seed=None, **QUIET)
    again = rd.sample_model(model, random_seed=first.attrs["random_seed"], **QUIET)
    assert np.array_equal(first["posterior"]["x"], again["posterior"]["x"])
    assert list(az.summary(first).index) == ["x"]


def test_each_replicate_of_graded_votes_has_its_own_grades():
    votes = rd.simulate.verdicts(cuts=(0.4, 1.8), random_seed=1).data
    made = [
        rd.simulate.from_prior(rd.build_bradley_terry_model, votes, random_seed=s) for s in (1, 2)
    ]
    assert (made[0].data.details["grade"] != made[1].data.details["grade"]).mean() > 0.3
    for data, truth in made:
        grade, strength = data.details["grade"].to_numpy(), truth["strength"].values
        assert np.array_equal(data.counts @ [1, -1, 0], np.sign(grade))
        assert np.corrcoef(grade, strength[data.a] - strength[data.b])[0, 1] > 0.1


def test_power_scaling_leaves_the_hierarchical_layers_alone():
    with pm.Model() as model:
        sd, slopes = pm.HalfNormal("sd"), pm.Normal("slopes", shape=2)
        layers = pm.Normal("centred", 0, sd, shape=2) + sd * pm.Normal("unit", shape=2)
        pm.Normal("y", layers + slopes * np.array([2, 3]), observed=[0, 1])
    assert [each.name for each in top_level(model)] == ["sd", "slopes"]
    fit = rd.bradley_terry(rd.simulate.survey(8, random_seed=1).data, **QUIET)
    assert list(fit.with_log_prior().data["log_prior"].data_vars) == ["scale"]


ELO = (
    "import pandas as pd, rankdepth as rd\n"
    "votes = rd.Comparisons.from_frame(pd.DataFrame({'winner': ['x'], 'loser': ['y']}))\n"
    "print(rd.elo(votes, runs=1).ratings.tolist())"
)


@pytest.mark.slow
def test_a_damaged_kernel_is_compiled_again(python, tmp_path):
    environment = os.environ | {"RANKDEPTH_CACHE": str(tmp_path)}
    assert python("-c", ELO, env=environment).stdout == "[50.0, -50.0]\n"
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files
    for path in files:
        content = path.read_bytes()
        path.write_bytes(
            content[:200] + bytes(len(content) // 2) + content[200 + len(content) // 2 :]
        )
    assert python("-c", ELO, env=environment).stdout == "[50.0, -50.0]\n"


def test_the_cache_is_trimmed_of_compiled_code_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("RANKDEPTH_CACHE", str(tmp_path))
    monkeypatch.setattr(caching, "_MOST_BYTES", 250)
    days = {"programs/a": 1, "kernels/k/b": 2, "programs/c": 3, "pointers/d": 99, "data/e": 999}
    for name, age in days.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(1 if name == "pointers/d" else 100))
        os.utime(tmp_path / name, (time.time() - age * 86_400,) * 2)
    caching.write_entry(tmp_path / "programs/new", b"code")
    kept = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert kept == {"a", "b", "e", "new"}


FIT = """
def fit(_=None):
    import rankdepth as rd
    votes = rd.simulate.survey(8, random_seed=1).data
    short = {"draws": 10, "tune": 20, "chains": 1, "progressbar": False}
    return rd.bradley_terry(votes, method="nuts", **short).diagnostics["sampler"]
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.parametrize(
    "flags", ["mode=FAST_COMPILE,cxx=", *calibrated("")], ids=["in Python", "compiled"]
)
def test_a_worker_forked_after_the_users_own_jax(python, flags):
    script = f"""{FIT}
import multiprocessing, jax
jax.numpy.arange(9).sum().block_until_ready()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(fit).get(200))
"""
    flags = f"{os.environ.get('PYTENSOR_FLAGS', '')},{flags}"
    assert python("-c", script, env=os.environ | {"PYTENSOR_FLAGS": flags}).stdout == "nutpie\n"


@pytest.mark.slow
def test_a_platform_that_leaves_out_the_processor(python):
    done = python("-c", f"{FIT}\nprint(fit())", env=os.environ | {"JAX_PLATFORMS": "cuda"})
    assert done.stdout == "BlackJAX\n", done.stderr


@pytest.mark.slow
def test_the_users_own_choice_of_joblibs_back_end():
    import joblib

    frame = pd.DataFrame({"winner": [*"xyxy"], "loser": [*"yxyx"], "g": range(4)})
    with joblib.parallel_config(backend="multiprocessing"):
        found = rd.by_group(rd.elo, rd.Comparisons.from_frame(frame, group="g"), workers=2)
    assert len(found) == 4
