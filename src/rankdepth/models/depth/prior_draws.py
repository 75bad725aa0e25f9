"""Draws from a depth fit's prior, under the names that its posterior uses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.models.depth.layout import join_ends
from rankdepth.models.depth.mixture import join_directions
from rankdepth.models.depth.model import model_of
from rankdepth.models.depth.own_models import draw_depths
from rankdepth.models.depth.posterior import EndDraws, with_depths
from rankdepth.models.depth.spec import DepthSpec
from rankdepth.results.bayes import draw_prior


def prior_draws(
    specs: Sequence[DepthSpec], own: Any, draws: int, seed: int
) -> tuple[xr.Dataset, xr.Dataset]:
    """The prior of each end, and picks drawn with it. `own` is the user's model, if any."""
    rng, ends = np.random.default_rng(seed), []
    picks: list[xr.Dataset] = []
    for spec in specs:
        priors, depths = [], []
        for part in spec.parts:
            model = own or model_of(part)
            prior, data = draw_prior(model, draws, seed + len(picks))
            if "k_log_pmf" in (both := prior.merge(data)):
                depths.append(draw_depths(both["k_log_pmf"].values, rng).reshape(draws, -1))
            elif "midpoint" in prior:
                depths.append(EndDraws.of(part, prior, xr.Dataset()).depth)
            priors.append(prior.drop_vars(["k_log_pmf", "depth"], errors="ignore"))
            picks.append(data[[each.name for each in model.observed_RVs]])
        prior = join_directions(spec, priors)
        if spec.directions:
            prior = prior.assign_coords(list=np.array(spec.names, object))
        ends.append(with_depths(spec, prior, np.hstack(depths)) if depths else prior)
    return join_ends(ends), xr.concat(picks, "pick").drop_vars("pick") if picks[1:] else picks[0]
