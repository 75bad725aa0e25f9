"""Data from each PyMC model's own prior, for simulation-based calibration.

Each builds its model on stand-in data of the right size, and draws parameters and data from it.
"""

import numpy as np
import pandas as pd

from rankdepth.data.comparisons import Comparisons
from rankdepth.data.penalties import order_from_penalties
from rankdepth.data.rankings import Rankings
from rankdepth.errors import check_count, check_seed
from rankdepth.inference.priors import PriorOverrides
from rankdepth.models.bradley_terry.model import contests, model_of
from rankdepth.models.depth.model import build_depth_model
from rankdepth.models.depth.own import true_depths
from rankdepth.models.sensitivity.model import build_sensitivity_model
from rankdepth.models.sensitivity.spec import SCALES
from rankdepth.ranks import average_ranks
from rankdepth.study.from_prior import draw_once
from rankdepth.study.simulate import Simulation, benchmark, simulated_scores, survey

_DEPTH_TRUTH = (
    "level", "slope", "wiggle_variance", "stray", "background", "midpoint", "width", "scatter",
    "background_level", "background_slope",
)  # fmt: skip


def depth_prior(
    n_items: int = 80,
    *,
    shape: str = "cliff",
    tail: str = "noise",
    n_lists: int = 1,
    priors: PriorOverrides = None,
    random_seed: int | None = None,
) -> Simulation:
    """`n_lists` lists against a reference, from the prior of a cliff or of a fade with a head."""
    rng = np.random.default_rng(check_seed(random_seed))
    order = list(range(n_items))
    many = check_count("n_lists", n_lists) > 1
    names = [f"list {i + 1}" for i in range(n_lists)] if many else ["other"]
    same = Rankings.from_orders(dict.fromkeys(["reference", *names], order))
    model = build_depth_model(same, shape=shape, tail=tail, priors=priors)
    drawn = draw_once(model, rng)
    truth = {name: drawn[name] for name in _DEPTH_TRUTH if name in drawn}
    truth |= true_depths(model, same, drawn, rng)
    orders = [order_from_penalties(own).tolist() for own in drawn["penalty"].reshape(n_lists, -1)]
    lists = Rankings.from_orders({"reference": order} | dict(zip(names, orders, strict=True)))
    return Simulation(lists, truth | {"curve": drawn["curve"]})


def survey_prior(
    n_items: int = 8,
    n_raters: int = 8,
    votes_per_rater: int = 30,
    *,
    priors: PriorOverrides = None,
    random_seed: int | None = None,
) -> Simulation:
    """Votes from the prior of `bradley_terry`, with ties, an order effect and rater effects."""
    rng = np.random.default_rng(check_seed(random_seed))
    asked = survey(n_items, n_raters, votes_per_rater, tie=2, random_seed=int(rng.integers(2**62)))
    spec = contests(asked.data, order_effect=True, rater_effects=True, priors=priors)
    drawn = draw_once(model_of(spec), rng)
    swapped = spec.design[:, :1] < 0
    sides = np.column_stack([spec.a, spec.b])
    counts = drawn["votes"]
    frame = pd.DataFrame(np.where(swapped, sides[:, ::-1], sides), columns=["a", "b"])
    frame[["wins_a", "wins_b", "ties"]] = np.where(swapped, counts[:, [1, 0, 2]], counts)
    names = ("strength", "discrimination", "scale", "tie", "rater_spread")
    truth = {name: drawn[name] for name in names} | {"order_effect": drawn["coefficient"][0]}
    votes = Comparisons.from_frame(frame.assign(rater=spec.rater))
    return Simulation(votes, truth | {"rank": average_ranks(drawn["strength"])})


def benchmark_prior(
    n_models: int = 6,
    n_datasets: int = 6,
    *,
    priors: PriorOverrides = None,
    random_seed: int | None = None,
) -> Simulation:
    """Scores from the prior of `bayes_sensitivity`. Fit them with `standardize=False`."""
    rng = np.random.default_rng(check_seed(random_seed))
    table = benchmark(n_models, n_datasets, random_seed=0).data
    drawn = draw_once(build_sensitivity_model(table, standardize=False, priors=priors), rng)
    runs = drawn["scores"].T.reshape(2, n_models, n_datasets, 1)
    data, truth = simulated_scores(runs, drawn["score"])
    return Simulation(data, truth | {name: drawn[name] for name in SCALES})
