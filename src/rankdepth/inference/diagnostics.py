"""Whether a sample can be trusted: R-hat, effective sample size and divergences."""

import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.errors import counted

MAX_R_HAT = 1.01
MIN_ESS = 400


@dataclass(frozen=True)
class Diagnostics:
    """The worst R-hat and effective sample size of a fit, and the variables that have them."""

    r_hat: float | None
    r_hat_variable: str
    ess: float
    ess_variable: str
    divergences: int
    chains: int
    draws: int

    @property
    def faults(self) -> list[str]:
        """What is wrong with the sample, in plain words."""
        faults = []
        if self.r_hat is None:
            faults.append("one chain cannot show whether it has converged")
        elif self.r_hat > MAX_R_HAT:
            faults.append(
                f"the chains disagree on {self.r_hat_variable} "
                f"(R-hat {self.r_hat:.3f}, above {MAX_R_HAT})"
            )
        if self.ess < MIN_ESS:
            faults.append(
                f"{self.ess_variable} has too few independent draws "
                f"(effective sample size {self.ess:.0f}, below {MIN_ESS})"
            )
        if self.divergences:
            faults.append(
                "the sampler could not follow the posterior everywhere "
                f"({counted(self.divergences, 'divergence')})"
            )
        return faults

    @property
    def warnings(self) -> list[str]:
        """The warning that the faults call for, if any."""
        advice = "Try more draws, tune and chains, or a target_accept nearer 1."
        faults = "; ".join(self.faults)
        return [f"Do not trust this fit: {faults}. {advice}"] if faults else []

    def to_dict(self) -> dict[str, Any]:
        """The figures and the verdict, as a result records them."""
        return asdict(self) | {"converged": not self.faults}


def diagnose(posterior: xr.Dataset, stats: xr.Dataset) -> Diagnostics:
    """Check every variable, with rank-normalised R-hat and both bulk and tail sample size."""
    from arviz_stats.base import array_stats

    chains, draws = posterior.sizes["chain"], posterior.sizes["draw"]
    r_hat, ess = {"": 1.0}, {"the posterior": float(chains * draws)}
    axes = {"chain_axis": 0, "draw_axis": 1}
    for name, variable in posterior.items():
        values = variable.transpose("chain", "draw", ...).values.reshape(chains, draws, -1)
        # A depth that is known for certain is constant, and has no R-hat.
        values = values[..., np.ptp(values.astype(float), axis=(0, 1)) > 0].astype(float)
        if not values.size:
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            if chains > 1:
                r_hat[str(name)] = np.nanmax(array_stats.rhat(values, **axes), initial=1)
            bulk = array_stats.ess(values, **axes)
            tail = array_stats.ess(values, method="tail", prob=(0.05, 0.95), **axes)
            ess[str(name)] = np.nanmin([bulk, tail], initial=chains * draws)
    worst, fewest = max(r_hat, key=r_hat.__getitem__), min(ess, key=ess.__getitem__)
    return Diagnostics(
        min(float(r_hat[worst]), 1e6) if chains > 1 else None,
        worst,
        float(ess[fewest]),
        fewest,
        int(stats["diverging"].sum()),
        chains,
        draws,
    )
