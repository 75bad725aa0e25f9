"""Data from each Bayesian model's own prior, for simulation-based calibration."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rankdepth.depth.penalties import observe_stages
from rankdepth.depth.stages.spec import CONTRAST, DEPTH_PRIORS, FLOORS, N_KNOTS, DepthSpec
from rankdepth.errors import check_choice, check_seed
from rankdepth.pairwise.bradley_terry.spec import BRADLEY_TERRY_PRIORS
from rankdepth.sensitivity.hierarchical.spec import JITTER, SCALES, SENSITIVITY_PRIORS
from rankdepth.study.simulate import Simulation, benchmark, multistage, survey


def depth_prior(
    n_items: int = 80, *, tail: str = "noise", n_lists: int = 1, random_seed: int | None = None
) -> Simulation:
    """`n_lists` lists against a reference, from the prior of `bayes_depth`."""
    check_choice("tail", tail, FLOORS)
    rng, prior = np.random.default_rng(check_seed(random_seed)), DEPTH_PRIORS
    ranks, stage = np.arange(n_items), np.arange(1, n_items)
    stages = observe_stages(ranks, ranks, n_items, (n_items - 1, n_items - 1))
    spec = DepthSpec((stages,) * n_lists, prior, FLOORS[tail], True, tail == "background")
    truth: dict[str, Any] = {
        name: _draw(prior[name], rng) for name in ("level", "slope", "wiggle_variance")
    }
    wiggle = rng.normal(0, np.sqrt(truth["wiggle_variance"]), N_KNOTS - 1)
    knots = np.tile(spec.knot_design @ [truth["level"], truth["slope"], *wiggle], (n_lists, 1))
    weights = spec.depth_weights(stages)
    if spec.many:
        truth |= {name: _draw(prior[name], rng) for name in ("deviation_variance", "depth_spread")}
        truth["depth_centre"] = rng.uniform(*spec.centre_range)
        knots += (
            rng.normal(0, np.sqrt(truth["deviation_variance"]), knots.shape)
            @ spec.deviation_design.T
        )
        z = (np.log(stage + prior["depth"]["offset"]) - truth["depth_centre"]) / truth[
            "depth_spread"
        ]
        weights = weights * np.exp((np.min(z**2) - z**2) / 2)
    depth = rng.choice(stage, n_lists, p=weights / weights.sum()) * (
        rng.random(n_lists) > prior["depth"]["p_zero"]
    )
    truth["stray"] = _draw(prior["stray"], rng, n_lists)
    background = _draw(prior["background"], rng, (n_lists, 1)) * spec.background
    head = (spec.floor + CONTRAST * background) / stages.remaining + np.exp(
        knots @ spec.dense_basis(stage.astype(float)).T
    )
    head *= rng.random(head.shape) > truth["stray"][:, None]
    theta = np.where(stage <= depth[:, None], head, background / stages.remaining)
    truth |= {"background": background[:, 0]} if spec.background else {}
    truth |= {"k_by_list": depth} if spec.many else {"k": int(depth[0])}
    return Simulation(
        multistage(theta=theta, random_seed=_seed(rng)).data, truth | {"theta": theta[0]}
    )


def survey_prior(
    n_items: int = 8,
    n_raters: int = 8,
    votes_per_rater: int = 30,
    *,
    random_seed: int | None = None,
) -> Simulation:
    """Votes from the prior of `bradley_terry`, with ties, an order effect and rater effects."""
    rng, prior = np.random.default_rng(check_seed(random_seed)), BRADLEY_TERRY_PRIORS
    drawn = {name: _draw(prior[name], rng) for name in ("scale", "tie", "order_effect")}
    spread = _draw(prior["rater_spread"], rng)
    offset = rng.normal(0, spread, n_raters)
    data, truth = survey(
        n_items,
        n_raters,
        votes_per_rater,
        **drawn,
        discrimination=1 + offset - offset.mean(),
        random_seed=_seed(rng),
    )
    return Simulation(data, truth | drawn | {"rater_spread": spread})


def benchmark_prior(
    n_models: int = 6, n_datasets: int = 6, *, random_seed: int | None = None
) -> Simulation:
    """Scores from the prior of `bayes_sensitivity`. Fit them with `standardize=False`."""
    rng, prior = np.random.default_rng(check_seed(random_seed)), SENSITIVITY_PRIORS
    scales = {name: _draw(prior[name], rng) for name in SCALES}
    used = scales | {"noise_sd": np.sqrt(scales["noise_sd"] ** 2 + JITTER)}
    level = _draw(prior["condition"], rng, 2)
    data, truth = benchmark(n_models, n_datasets, **used, level=level, random_seed=_seed(rng))
    return Simulation(data, truth | scales)


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))


def _draw(prior: Mapping[str, Any], rng: np.random.Generator, size: Any = None) -> Any:
    if prior["dist"] == "Beta":
        return rng.beta(prior["alpha"], prior["beta"], size)
    if prior["dist"] == "InverseGamma":
        return prior["beta"] / rng.gamma(prior["alpha"], size=size)
    return (rng.lognormal if prior["dist"] == "LogNormal" else rng.normal)(
        prior["mu"], prior["sigma"], size
    )
