"""The sampling policy that every Bayesian model shares."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Floats
from rankdepth.errors import check_count, check_number, check_seed, warn
from rankdepth.inference.diagnostics import Diagnostics, diagnose
from rankdepth.inference.engines import Engine, pymc_engine
from rankdepth.inference.nuts import Effort
from rankdepth.inference.progress import Report, progress_bar

COMPILING = "Preparing the model (the first run compiles it)"
#: Curves on a grid, which only restate the parameters that are checked.
_TABULATED = ["curve", "curve_bottom", "response", "k_log_pmf", "pooling_error"]


@dataclass(frozen=True)
class Sample:
    """The outcome of the last attempt."""

    posterior: xr.Dataset
    stats: xr.Dataset
    effort: Effort
    diagnostics: Diagnostics

    @property
    def groups(self) -> dict[str, xr.Dataset]:
        """ArviZ's groups."""
        return {"posterior": self.posterior, "sample_stats": self.stats}

    @property
    def record(self) -> dict[str, Any]:
        """The diagnostics, with the effort that gave them."""
        return self.diagnostics.to_dict() | asdict(self.effort)


def plan_efforts(
    draws: int | None,
    tune: int | None,
    chains: int,
    target_accept: float | None,
    size: int,
    first_accept: float = 0.85,
    first_tune: int = 500,
    first_draws: int = 1000,
) -> list[Effort]:
    """The attempts to make in turn, for a posterior of `size` values a draw.

    A number of draws that the user set is final. Otherwise a fit that fails its checks is
    repeated, longer and with smaller steps.
    """
    chains = check_count("chains", chains, 1, 64)
    steps = [(first_draws, first_tune, first_accept), (2000, 1000, 0.96), (5000, 2000, 0.99)]
    efforts = [
        Effort(
            more if draws is None else check_count("draws", draws, 10),
            longer if tune is None else check_count("tune", tune, 20, 100_000),
            chains,
            smaller
            if target_accept is None
            else check_number("target_accept", target_accept, 0, 1),
        )
        for more, longer, smaller in steps[: 3 if draws is None and chains > 1 else 1]
    ]
    values = [chains * (effort.draws + effort.tune) * size for effort in efforts]
    limits.check_limit("posterior values", values[0], limits.DENSE_VALUES, "Take fewer draws.")
    return [effort for effort, n in zip(efforts, values, strict=True) if n <= limits.DENSE_VALUES]


def sample_until_trusted(
    engine: Engine, efforts: list[Effort], rng: np.random.Generator, report: Report, name: str
) -> Sample:
    """Make the attempts in turn, and stop at the first that passes its checks."""
    for effort in efforts:
        step = f"Sampling the {name} ({effort.chains} × {effort.draws:,} draws)"
        posterior, stats = engine(effort, rng, partial(report, step))
        posterior = posterior.assign_coords(stats.coords)
        diagnostics = diagnose(posterior.drop_vars(_TABULATED, errors="ignore"), stats)
        if not diagnostics.faults:
            break
    return Sample(with_labels(posterior), stats, effort, diagnostics)


def with_labels(data: xr.Dataset) -> xr.Dataset:
    """Number every dimension that has no labels. ArviZ's plots need them."""
    return data.assign_coords(
        {d: np.arange(n) for d, n in data.sizes.items() if d not in data.coords}
    )


def pooled(draws: xr.DataArray) -> Floats:
    """A posterior variable with its chains end to end along the first axis."""
    values = draws.transpose("chain", "draw", ...).values
    return np.array(values.reshape(values.shape[0] * values.shape[1], *values.shape[2:]), order="C")


def sample_model(
    model: Any,
    *,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    target_accept: float | None = None,
    random_seed: int | None = None,
    progressbar: bool = True,
) -> xr.DataTree:
    """Sample any PyMC model, with the checks and warnings that the built-in ones get.

    Parameters
    ----------
    model : pymc.Model
        Such as one of this package's that you have extended.
    draws, tune, chains, target_accept : optional
        The sampler's effort. Unless you set `draws`, a fit that fails its checks is repeated.
    random_seed : int or None
        The seed. None draws a fresh one.
    progressbar : bool
        Whether to show progress.

    Returns
    -------
    xarray.DataTree
        The draws, as ArviZ reads them.

    Examples
    --------
    >>> import rankdepth as rd
    >>> votes = rd.simulate.survey(5, random_seed=1).data
    >>> tree = rd.sample_model(rd.build_bradley_terry_model(votes))  # doctest: +SKIP
    """
    rng = np.random.default_rng(check_seed(random_seed))
    efforts = plan_efforts(draws, tune, chains, target_accept, 1)
    with progress_bar(progressbar, COMPILING) as report:
        sample = sample_until_trusted(pymc_engine(model), efforts, rng, report, "model")
    warn(sample.diagnostics.warnings)
    return xr.DataTree.from_dict(sample.groups)
