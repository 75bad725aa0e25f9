"""The fade without its head: a background alone, whose one parameter needs no sampler."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from rankdepth.arrays import Floats
from rankdepth.models.depth.fade import Fade
from rankdepth.models.depth.fade_cells import Cells, fade_cells
from rankdepth.models.depth.spec import DepthSpec


class Headless(NamedTuple):
    """log P(a list's picks) over that of uniform ones, and its correlation's posterior."""

    log_evidence: float
    correlation: Floats
    cumulative: Floats

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Draws of the correlation."""
        return np.interp(rng.random(count), self.cumulative, self.correlation)


def headless(spec: DepthSpec) -> Headless:
    """Integrate one list's correlation out, on a grid that closes in on its posterior."""
    if not spec.background:
        return Headless(0.0, np.zeros(2), np.arange(2.0))
    prior, cells = spec.priors["correlation"], fade_cells(spec.lists[0])

    def likelihood(cells: Cells, rho: Floats) -> Floats:
        return np.asarray(cells.log_ratio(1.0, Fade(0, 1, 1, 0, 0, rho[:, None])))

    logit = np.linspace(-9, 9, 73)
    for _ in range(3):
        grid, rho = logit, expit(logit)
        height = likelihood(cells, rho) + prior.log_density(rho) + np.log(rho * (1 - rho))
        high = grid[height > height.max() - 12]
        logit = np.linspace(high[0] - np.diff(grid)[0], high[-1] + np.diff(grid)[0], len(grid))
    best, mass = rho[[height.argmax()]], np.exp(height - logsumexp(height))
    pooling = likelihood(Cells.exact(spec.lists[0]), best) - likelihood(cells, best)
    evidence = logsumexp(height) + np.log(np.diff(grid)[0]) + pooling[0]
    return Headless(float(evidence), rho, mass.cumsum() - mass / 2)
