"""Find a fade's modes, weigh it, and sample it."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import logit

from rankdepth.arrays import Floats, Ints
from rankdepth.inference.density import Effort
from rankdepth.inference.evidence import Integral, log_evidence, log_mean
from rankdepth.inference.fit import run_chains
from rankdepth.inference.modes import Mode
from rankdepth.models.depth import fade
from rankdepth.models.depth.cliff import head_theta
from rankdepth.models.depth.fade_cells import Cells, fade_arrays, fade_cells
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.shape_fit import ShapeFit
from rankdepth.models.depth.spec import through

#: Where the climbs start, as shares of the range of the log midpoint.
_PLACES = np.array([0.15, 0.4, 0.62, 0.85])
#: So many picks, over all draws, get their exact likelihood when a fade is weighed.
_EXACT_PICKS = 100_000


class FadeFit(ShapeFit):
    """A fade, whose picks are counted in cells."""

    def depth(self, mode: Mode) -> Ints:
        return np.ceil(self._fades(mode.point[None]).midpoint[0]).astype(np.int64)

    def evidence(self, rng: np.random.Generator) -> tuple[Integral, float]:
        """What the bins leave out is averaged over the posterior, so a cliff is a fair rival."""
        spec, stages = self.spec, self.spec.lists[0]
        value, error, points, _, self.weighed.rounds = log_evidence(
            self.density, self.modes, rng, 125 if self.near else 500
        )
        points = points[: int(np.clip(_EXACT_PICKS / len(stages.low), 6, len(points)))]
        own, curves = self._fades(points), self.density.values(points)["curve"][:, 0]

        def likelihood(cells: Cells) -> Floats:
            places = cells.places
            on_curve = through(spec.curve_stage, curves, places.stage)
            strength = head_theta(on_curve, spec.floor, places.remaining) * places.remaining
            fades = own.rows((slice(None), 0))
            return np.asarray(cells.log_ratio(strength[:, cells.block], fades))

        lost = log_mean(likelihood(Cells.exact(stages)) - likelihood(fade_cells(stages)))
        total = value + lost.value - spec.uniform_logp
        return Integral(total, float(np.hypot(error, lost.error))), 0.0

    @property
    def clearly_fades(self) -> bool:
        """For one list: whether the fall is far too wide for any cliff to match it."""
        point, root, _ = self.modes[0]
        own = self._fades(np.vstack([point, point + 1e-3 * root.T]))
        widths = logit(np.clip(own.width[:, 0], 1e-9, 1 - 1e-9))
        narrow = min(max(fade.NARROW, 2 / own.midpoint[0, 0]), 0.99)
        return bool(widths[0] - logit(narrow) > 6e3 * np.linalg.norm(widths - widths[0]))

    def sample(
        self, effort: Effort, rng: np.random.Generator, report: Callable[[float], None], rough: bool
    ) -> EndDraws:
        points, stats = run_chains(
            self.density, self.modes, effort, rng, report, self.weighed.rounds
        )
        return EndDraws.of(self.spec, self.draws(points), stats)

    @cached_property
    def _arrays(self) -> dict[str, Any]:
        return fade_arrays(self.spec)

    def _starts(self) -> list[Floats]:
        """A plain curve, with the fall at each of several depths."""
        plain = partial(self._plain_start, correlation=-1.5, width=-1.7)
        if "log_midpoint" in self.density.layout.places:
            return [plain(log_midpoint=at) for at in logit(_PLACES)]
        # The user's own midpoint is moved along the line on which it grows.
        start = plain()
        moved = self._fades(np.vstack([start, start + np.eye(len(start))])).midpoint[:, 0]
        line = start + np.outer(np.sinh(np.linspace(-12, 12, 241)), np.sign(moved[1:] - moved[0]))
        line = np.vstack([start, line[np.isfinite(self.density.at(line)[0])]])
        places = np.log(np.fmax(self._fades(line).midpoint, 1)) / np.log(self.spec.n_stages + 1)
        return list(line[np.unique(np.append(0, abs(places - _PLACES).argmin(axis=0)))])

    def _fades(self, points: Floats) -> fade.Fade:
        values = self.density.values(points)
        fades = fade.fades_of(values, (len(points), len(self.spec.lists)))
        return fades._replace(correlation=fades.correlation * self.spec.background)
