"""How many of Elo's points a unit of strength is worth."""

from functools import partial

import numpy as np
import xarray as xr
from scipy.optimize import minimize_scalar
from scipy.special import expit

from rankdepth.arrays import Floats
from rankdepth.classical.elo.runs import ELO_SCALE
from rankdepth.models.ratings.links import Grades, Link, Margins, mean_chances, parameters

TASTES = ("rater_taste_sd", "group_taste_sd")


def elo_points(estimate: xr.Dataset, link: Link) -> dict[str, float]:
    """`points` for the population's expected score, and such as `group_points` for one group's.

    Grades flatten the curve, and so does an average over tastes or discriminations. The points are
    then the slope at which Elo's curve has the least greatest error, over the items' gaps.
    """
    link = link.result if isinstance(link, Margins) else link
    own = parameters(link, estimate)
    strength = estimate["strength"].values
    gaps = np.linspace(0, max(np.ptp(strength), 1e-3), 21)[:, None]
    tastes = {n: float(estimate[n]) for n in TASTES if n in estimate and not estimate[n].ndim}
    raters = np.ones(1)
    if "discrimination" in estimate:
        raters = np.quantile(estimate["discrimination"], (np.arange(100) + 0.5) / 100)

    def points(within: str = "") -> float:
        variance = 2 * sum(sd**2 for name, sd in tastes.items() if name != f"{within}_taste_sd")
        factors = np.ones(1) if within == "rater" else raters
        if not variance and len(factors) == 1 and not isinstance(link, Grades):
            # Near a gap of 0, Davidson's expected score rises 2/(2 + tie) as fast as Elo's.
            return ELO_SCALE * 2 / (2 + float(own.sum()))
        chances = mean_chances(
            partial(link.chances, own=own), gaps * factors, variance * factors**2
        )
        return ELO_SCALE * _slope(gaps[:, 0], chances.mean(axis=1) @ link.scores)

    clusters = [name.removesuffix("_taste_sd") for name in tastes]
    return {"points": points()} | {f"{name}_points": points(name) for name in clusters}


def _slope(gaps: Floats, expected: Floats) -> float:
    def error(slope: float) -> float:
        return float(np.abs(expit(slope * gaps) - expected).max())

    return float(minimize_scalar(error, bounds=(0, 1.5)).x)
