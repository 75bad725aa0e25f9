"""The model cards' files."""

import tomllib

import numpy as np
import pytest

import rankdepth as rd
from rankdepth.inference.priors import as_tables, resolve_priors
from rankdepth.models.bradley_terry.spec import BRADLEY_TERRY_PRIORS
from rankdepth.models.depth.priors import DEPTH_PRIORS
from rankdepth.models.leaderboard.model import LEADERBOARD_PRIORS
from rankdepth.models.plackett_luce.model import PLACKETT_LUCE_PRIORS
from rankdepth.models.replicability.spec import REPLICABILITY_PRIORS
from rankdepth.models.sensitivity.spec import SENSITIVITY_PRIORS

MODELS = {
    "depth": (DEPTH_PRIORS, rd.BayesDepth),
    "replicability": (REPLICABILITY_PRIORS, rd.Replicability),
    "bradley_terry": (BRADLEY_TERRY_PRIORS, rd.BradleyTerry),
    "plackett_luce": (PLACKETT_LUCE_PRIORS, rd.PlackettLuce),
    "leaderboard": (LEADERBOARD_PRIORS, rd.BayesLeaderboard),
    "sensitivity": (SENSITIVITY_PRIORS, rd.BayesSensitivity),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_priors_file_holds_the_defaults_and_the_card_explains_each(root, name):
    folder, defaults = root / "models" / name, MODELS[name][0]
    assert tomllib.loads((folder / "priors.toml").read_text()) == as_tables(defaults)
    assert resolve_priors(defaults, folder / "priors.toml") == defaults
    assert all(
        f"`{prior}`" in (folder / "README.md").read_text(encoding="utf-8") for prior in defaults
    )


@pytest.mark.parametrize("name", MODELS)
def test_the_saved_fit_loads(root, name):
    fit = rd.load(root / "models" / name / "fit.nc")
    assert isinstance(fit, MODELS[name][1])
    assert fit.diagnostics["converged"]
    assert all(len(table) for table in fit.tables().values())


def test_the_saved_depth_fit_gives_the_curve_that_made_its_data(root):
    fit, truth = rd.load(root / "models/depth/fit.nc"), rd.simulate.theta_curve(100, 40)[:35]
    band = fit.theta_band(0.99).isel(stage=slice(35))
    assert np.all((band["theta_low"] <= truth) & (truth <= band["theta_high"]))
    assert np.abs(np.log(band["theta_median"] / truth)).max() < 0.5
