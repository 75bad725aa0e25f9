"""A normal approximation to the posterior, by dense or by sparse algebra."""

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.models.bradley_terry.laplace import likelihood_peak, posterior_peak
from rankdepth.models.bradley_terry.posterior import label_effects
from rankdepth.models.bradley_terry.sparse_laplace import SparsePeak, sparse_peak
from rankdepth.models.bradley_terry.spec import PairwiseSpec

_RUNAWAY = (
    "Do not trust this fit: tastes are so strong that Laplace's method overstates them and the "
    'gaps between ratings. Use --fit nuts (method="nuts").'
)


def approximate(
    spec: PairwiseSpec,
    method: str,
    shape: tuple[int, int],
    rng: np.random.Generator,
    found: SparsePeak | None = None,
) -> tuple[xr.Dataset, xr.Dataset, list[str]]:
    """Draws by chain and draw from the normal at the peak, the peak itself, and any doubt."""
    unsettled = ["Do not trust this fit: the search for the mode did not settle."]
    if method == "laplace" and spec.sparse:
        found = found or sparse_peak(spec)
        doubts = [_RUNAWAY] if found.tastes_run_away else unsettled * (not found.settled)
        return found.posterior(*shape, rng), found.estimate(), doubts
    peak = likelihood_peak(spec) if method == "mle" else posterior_peak(spec)
    effects = peak.draw(shape[0] * shape[1], rng).reshape(*shape, -1)
    estimate = label_effects(spec, peak.effects, peak.scales if method == "laplace" else None)
    return label_effects(spec, effects), estimate, unsettled * (not peak.settled)


def peak_strengths(spec: PairwiseSpec) -> Floats:
    """The strengths at the peak of a model without drift or item covariates."""
    peak = sparse_peak(spec) if spec.sparse else posterior_peak(spec)
    return np.asarray(peak.effects[: spec.n_items])
