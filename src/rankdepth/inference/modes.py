"""A density's modes, and draws near them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from rankdepth.arrays import Floats
from rankdepth.errors import InputError
from rankdepth.inference.density import Density
from rankdepth.inference.metric import DENSE_SIZE, Metric

#: Modes whose log mass lies this far below the best are left out.
_MINOR = 4.0
_SHORT = 64
_REACHES = 2 ** np.arange(1, 9, 0.5)


class Mode(NamedTuple):
    """A local maximum, with the normal approximation around it."""

    point: Floats
    #: A square root of the covariance, as a `Metric` has it.
    root: Floats
    log_mass: float


def major_modes(density: Density, starts: Sequence[Floats]) -> list[Mode]:
    """The modes that these starts lead to, the heaviest first."""
    modes: list[Mode] = []
    for start in starts:
        point = climb(density, start, modes)
        if not _reached(modes, point) and (mode := _describe(density, point)):
            modes.append(mode)
    if not modes:
        raise _not_finite()
    modes.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass >= modes[0].log_mass - _MINOR]


def one_mode(density: Density) -> list[Mode]:
    """For a density with one peak, whose long vectors have about unit scale.

    With too many coordinates for a Hessian, only those of the short variables are measured.
    """
    point = density.layout.start
    every = np.arange(len(density.layout.start))
    short = [every[at] for at in density.layout.places.values() if len(every[at]) <= _SHORT]
    at = np.concatenate([every[:0], *short])
    scale = np.ones(len(point))
    for _ in range(2):
        gradients = density.at(np.vstack([point, point + 1e-5 * (every == at[:, None])]))[1]
        curvature = (gradients[0, at] - gradients[1:, at].diagonal()) / 1e-5
        scale[at] = np.fmax(curvature, 1) ** -0.5
        point = climb(density, point, units=scale)
    mode = _describe(density, point) if len(point) <= DENSE_SIZE else None
    return [mode or Mode(*Metric.diagonal(point, scale), np.nan)]


def climb(
    density: Density,
    start: Floats,
    known: Sequence[Mode] = (),
    slope: float = 0.01,
    units: Floats | None = None,
) -> Floats:
    """The local maximum above a point, to within this slope, or else a point at a `known` mode.

    The climb is shorter in the units of such a mode, or in those given.
    """
    height = density(start)[0]
    metric = Metric.diagonal(start, 1 + 0 * start if units is None else units)
    if known:
        metric = Metric(start, max(known, key=lambda mode: mode.log_mass).root)

    def downhill(z: Floats) -> tuple[float, Floats]:
        logp, gradient = density(metric.points(z))
        if not np.isfinite(logp - height + gradient.sum()):
            return 1e30, np.zeros_like(z)
        return height - logp, -(metric.slopes(gradient))

    def look(z: Floats) -> None:
        if _reached(known, metric.points(z)):
            raise StopIteration

    options = {"maxiter": 300, "gtol": slope, "ftol": 1e-8, "maxcor": 30}
    found = minimize(
        downhill, 0 * start, jac=True, method="L-BFGS-B", callback=look, options=options
    )
    return metric.points(found.x)


def _reached(modes: Sequence[Mode], point: Floats) -> bool:
    # The columns of a root are orthogonal.
    steps = ((point - mode.point) @ mode.root / (mode.root**2).sum(axis=0) for mode in modes)
    return any(step @ step < 0.5 for step in steps)


def draw_near(
    modes: list[Mode], count: int, rng: np.random.Generator, scale: float = 1.0
) -> Floats:
    """Draw from the modes' normal approximations in turn."""
    chosen = [modes[i % len(modes)] for i in range(count)]
    return np.array([Metric(*m[:2]).points(scale * rng.normal(size=len(m.point))) for m in chosen])


def starts_for(density: Density, modes: list[Mode], count: int, rng: np.random.Generator) -> Floats:
    """Where chains begin: at each mode in turn, so that R-hat sees them all, or else at random."""
    centre = density.layout.start
    starts = np.full((count, len(centre)), np.nan)
    for reach in np.geomspace(1, 0.01, 30):
        fresh = (
            draw_near(modes, count, rng, reach / 2)
            if modes
            else centre + rng.uniform(-reach, reach, starts.shape)
        )
        taken = np.isnan(starts[:, 0]) & np.isfinite(np.column_stack(density.at(fresh))).all(axis=1)
        starts[taken] = fresh[taken]
        if not np.isnan(starts).any():
            return starts
    raise _not_finite()


def _describe(density: Density, point: Floats) -> Mode | None:
    """The normal approximation at a peak, if the density is finite there."""
    logp, gradients = density.at(np.vstack([point, point + 1e-5 * np.eye(len(point))]))
    hessian = (gradients[1:] - gradients[0]) / 1e-5
    if not np.isfinite(logp[0] + hessian.sum()):
        return None
    curvature, axes = np.linalg.eigh(-(hessian + hessian.T) / 2)
    sd = np.maximum(curvature, 0.2) ** -0.5
    # A flat peak says little of its width, so that is measured: half the way to a fall of 2.
    for i in np.flatnonzero(curvature < 0.2):
        heights = density.at(point + np.outer(np.append(_REACHES, -_REACHES), axes[:, i]))[0]
        sd[i] = _REACHES[0] / 2 * 2 ** (np.sum(heights > logp[0] - 2) / 4)
    return Mode(point, axes * sd, logp[0] + np.log(sd).sum())


def _not_finite() -> InputError:
    return InputError(
        "The model's log density is not finite near its initial point. Its `debug` method shows "
        "the variable at fault."
    )
