"""A normal approximation to the posterior, by dense or by sparse algebra."""

from typing import TypeAlias

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.findings import Finding, Warn, use
from rankdepth.models.bradley_terry.laplace import Peak, likelihood_peak, posterior_peak
from rankdepth.models.bradley_terry.posterior import label_effects
from rankdepth.models.bradley_terry.sparse_laplace import SparsePeak, sparse_peak
from rankdepth.models.bradley_terry.spec import PairwiseSpec

AnyPeak: TypeAlias = Peak | SparsePeak

RUNAWAY = Warn.RUNAWAY_TASTES(
    "Do not trust this fit: tastes are so strong that Laplace's method overstates them and the "
    "gaps between ratings.",
    use("To sample the posterior", fit="nuts"),
)
UNSETTLED = Warn.UNCONVERGED("Do not trust this fit: the search for the mode did not settle.")


def peak_of(spec: PairwiseSpec) -> AnyPeak:
    """The posterior's peak."""
    return sparse_peak(spec) if spec.sparse else posterior_peak(spec)


def centre_of(spec: PairwiseSpec, peak: AnyPeak) -> xr.Dataset:
    """The effects and the scales at that peak, by name."""
    if isinstance(peak, SparsePeak):
        return peak.estimate()
    return label_effects(spec, peak.effects, peak.scales)


def approximate(
    spec: PairwiseSpec,
    method: str,
    shape: tuple[int, int],
    rng: np.random.Generator,
    found: AnyPeak | None = None,
) -> tuple[xr.Dataset, xr.Dataset, list[Finding]]:
    """Draws by chain and draw from the normal at the peak, the peak itself, and any doubt."""
    peak = likelihood_peak(spec) if method == "mle" else found or peak_of(spec)
    doubts = [] if peak.settled else [UNSETTLED]
    if isinstance(peak, SparsePeak):
        doubts = [RUNAWAY] if peak.tastes_run_away else doubts
        return peak.posterior(*shape, rng), peak.estimate(), doubts
    effects = peak.draw(shape[0] * shape[1], rng).reshape(*shape, -1)
    estimate = label_effects(spec, peak.effects) if method == "mle" else centre_of(spec, peak)
    return label_effects(spec, effects), estimate, doubts


def peak_strengths(spec: PairwiseSpec) -> Floats:
    """The strengths at the peak of a model without drift or item covariates."""
    return np.asarray(peak_of(spec).effects[: spec.n_items])
