"""Find the replicability model's modes, weigh it against one with no real items, and sample it."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import xarray as xr
from scipy.optimize import minimize
from scipy.special import expit

from rankdepth.arrays import Floats
from rankdepth.inference.modes import Mode, draw_near, log_evidence, major_modes
from rankdepth.inference.nuts import Effort, LogDensity, run_nuts
from rankdepth.inference.priors import default_families
from rankdepth.models.replicability.density import ASYMMETRY, EFFECT, replicability_density
from rankdepth.models.replicability.spec import DIMS, REPLICABILITY_PRIORS, ReplicabilitySpec

#: A lead in log mass between two modes that needs no closer look.
_DECISIVE = 15.0


class Accelerator:
    """The nearest model with the default families of prior, as an `Engine`."""

    def __init__(self, spec: ReplicabilitySpec) -> None:
        self.spec = replace(spec, priors=default_families(REPLICABILITY_PRIORS, spec.priors))

    @cached_property
    def modes(self) -> list[Mode]:
        """The major modes, from starts with few or many items, and small or large effects."""
        spec, rho = self.spec, float(np.clip(self.spec.correlation, 0.02, 0.95))
        typical = {name: prior["mu"] for name, prior in spec.priors.items()}
        density, starts = replicability_density(spec), []
        for odds, effect, kept in ((-2.5, 0.7, 0.2), (-0.5, 0.7, 0.5), (-5, 1.2, 1)):
            typical["correlation_odds"] = math.log(kept * rho / (1 - kept * rho))
            start = np.concatenate([np.full(s, typical[n]).ravel() for n, s in spec.shapes.items()])
            start[[0, 1, 2, EFFECT, ASYMMETRY]] = odds, min(odds, -3), -6, effect, 0
            starts.append(_climbed(density, start))
        return major_modes(density, starts)

    def p_distinct(self, kind: int) -> float:
        """The probability that there are any items of this kind, from even prior odds.

        Its seed is fixed, so that a fit's seed cannot tip the answer.
        """
        present = tuple(there and i != kind for i, there in enumerate(self.spec.present))
        without, rng = Accelerator(replace(self.spec, present=present)), np.random.default_rng(0)  # type: ignore[arg-type]
        lead = self.modes[0].log_mass - without.modes[0].log_mass
        if abs(lead) < _DECISIVE:
            full, less = (
                log_evidence(replicability_density(each.spec), each.modes, rng)
                for each in (self, without)
            )
            lead = full - less
        return float(expit(lead))

    def __call__(
        self, effort: Effort, rng: np.random.Generator, report: Callable[[float], None]
    ) -> tuple[xr.Dataset, xr.Dataset]:
        centre, root, _ = self.modes[0]
        starts = np.linalg.solve(
            root, (draw_near(self.modes, effort.chains, rng, 0.5) - centre).T
        ).T
        density = replicability_density(self.spec, self.modes[0])
        points, stats = run_nuts(density, starts, effort, rng, report=report)
        return labelled(self.spec, centre + points @ root.T), stats


def _climbed(density: LogDensity, start: Floats) -> Floats:
    """Climb with no bounds. With them, the first step leaps to where the edges have no solution."""
    height = density(start)[0]

    def downhill(point: Floats) -> tuple[float, Floats]:
        logp, gradient = density(point)
        return height - logp, -gradient

    options = {"maxiter": 150, "gtol": 1e-2, "ftol": 1e-8, "maxcor": 30}
    found = minimize(downhill, start, jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x) if np.isfinite(found.fun) else start


def labelled(spec: ReplicabilitySpec, points: Floats) -> xr.Dataset:
    """The variables at points by chain and draw."""
    stops = np.cumsum([math.prod(shape) for shape in spec.shapes.values()])
    parts = zip(spec.shapes.items(), np.split(np.exp(points), stops[:-1], axis=-1), strict=True)
    variables = {
        name: (("chain", "draw", *DIMS.get(name, ())), part.reshape(*points.shape[:2], *shape))
        for (name, shape), part in parts
    }
    dims = {dim for own in DIMS.values() for dim in own}
    return xr.Dataset(variables, {dim: np.array(spec.coords[dim], object) for dim in sorted(dims)})
