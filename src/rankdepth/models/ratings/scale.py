"""How many of Elo's points a unit of strength is worth."""

import numpy as np
import xarray as xr
from scipy.optimize import minimize_scalar
from scipy.special import expit

from rankdepth.arrays import Floats
from rankdepth.classical.elo.runs import ELO_SCALE
from rankdepth.models.bradley_terry.link import Link
from rankdepth.models.bradley_terry.ordered import Grades

TASTES = ("rater_taste_sd", "group_taste_sd")
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(31)


def elo_points(estimate: xr.Dataset, grades: Grades | None) -> dict[str, float]:
    """`points` for the population's expected score, and `points_within` for that of one cluster.

    Grades flatten the curve, and so does an average over tastes or discriminations. Then `points`
    is the slope at which Elo's curve has the least greatest error, over the items' gaps.
    """

    def scalar(name: str) -> float:
        return float(estimate[name]) if name in estimate and not estimate[name].ndim else 0.0

    # Near a gap of 0, Davidson's expected score rises 2/(2 + tie) as fast as Elo's.
    link, within = Link.of(estimate, grades), 2 / (2 + scalar("tie"))
    gaps = np.linspace(0, max(np.ptp(estimate["strength"].values), 1e-3), 21)
    within = _slope(gaps, link.expected(gaps)) if link.grades else within
    spread, raters = np.sqrt(2 * sum(scalar(name) ** 2 for name in TASTES)), np.ones(1)
    if "discrimination" in estimate:
        raters = np.quantile(estimate["discrimination"], (np.arange(100) + 0.5) / 100)
    elif not spread:
        return {"points": ELO_SCALE * within}
    leads = (gaps[:, None, None] + spread * _NODES) * raters[:, None]
    expected = link.expected(leads).mean(axis=1) @ _WEIGHTS / _WEIGHTS.sum()
    return {"points": ELO_SCALE * _slope(gaps, expected), "points_within": ELO_SCALE * within}


def _slope(gaps: Floats, expected: Floats) -> float:
    def error(slope: float) -> float:
        return float(np.abs(expit(slope * gaps) - expected).max())

    return float(minimize_scalar(error, bounds=(0, 1.5)).x)
