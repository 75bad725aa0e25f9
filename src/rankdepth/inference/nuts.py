"""Run nutpie's NUTS, on a compiled log density or on any PyMC model."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, n_threads

Density: TypeAlias = Callable[[Floats], tuple[float, Floats]]

_STATS = ("diverging", "energy", "logp", "n_steps", "step_size", "depth")


@dataclass(frozen=True)
class Effort:
    """How long, and with how small a step, to sample."""

    draws: int
    tune: int
    chains: int
    target_accept: float


def run_nuts(
    density: Density,
    starts: Floats,
    effort: Effort,
    rng: np.random.Generator,
    *,
    low_rank: bool = False,
    advance: Callable[[], None] = lambda: None,
) -> tuple[Floats, xr.Dataset]:
    """Sample a density. Returns points (chain, draw, coordinate) and the sampler's statistics.

    Each chain is a sampler of its own, so that chain i starts at row i of `starts`, cyclically.
    """
    nutpie = _nutpie()
    size = starts.shape[1]

    def record(point: Floats) -> dict[str, Floats]:
        advance()
        return {"point": point}

    def launch(chain: int, seed: int) -> Any:
        def start(attempt: int) -> Floats:
            # nutpie refuses a start at which any component of the gradient is exactly zero.
            return starts[chain % len(starts)] + np.random.default_rng(attempt).normal(0, 1e-3, size)

        model = nutpie.compiled_pyfunc.from_pyfunc(
            size,
            lambda: density,
            lambda *_: record,
            [np.dtype("float64")],
            [(size,)],
            ["point"],
            make_initial_point_fn=start,
        )
        return _launch(model, effort, 1, seed, low_rank)

    seeds = rng.integers(1, 2**62, effort.chains).tolist()
    traces = []
    for first in range(0, effort.chains, n_threads()):
        batch = range(first, min(first + n_threads(), effort.chains))
        traces += _wait([launch(chain, seeds[chain]) for chain in batch])
    points = np.concatenate([trace["posterior"]["point"].values for trace in traces])
    stats = {
        name: (("chain", "draw"), np.concatenate([t["sample_stats"][name].values for t in traces]))
        for name in _STATS
    }
    coords = {"chain": np.arange(effort.chains), "draw": np.arange(effort.draws)}
    return points, xr.Dataset(stats, coords).rename(logp="lp", depth="tree_depth")


def run_pymc(model: Any, effort: Effort, seed: int) -> xr.DataTree:
    """Compile a PyMC model and sample it."""
    from arviz_base import convert_to_datatree

    compiled = _nutpie().compile_pymc_model(model)
    (trace,) = _wait([_launch(compiled, effort, effort.chains, seed, low_rank=True)])
    tree = convert_to_datatree(trace)
    posterior = tree["posterior"].to_dataset()
    transformed = [str(name) for name in posterior if str(name).endswith("__")]
    return xr.DataTree.from_dict(
        {
            "posterior": posterior.drop_vars(transformed),
            "sample_stats": tree["sample_stats"].to_dataset()[list(_STATS)],
        }
    )


def _nutpie() -> ModuleType:
    with warnings.catch_warnings():
        # ArviZ 0.23, which nutpie imports, announces its successor.
        warnings.simplefilter("ignore", FutureWarning)
        import nutpie.compiled_pyfunc

    return nutpie


def _launch(model: Any, effort: Effort, chains: int, seed: int, low_rank: bool) -> Any:
    sample = _nutpie().sample
    options: dict[str, Any] = {}
    if low_rank and "adaptation" in inspect.signature(sample).parameters:
        options["adaptation"] = "low_rank"
    elif low_rank:
        options["low_rank_modified_mass_matrix"] = True
    return sample(
        model,
        draws=effort.draws,
        tune=effort.tune,
        chains=chains,
        seed=seed,
        target_accept=effort.target_accept,
        save_warmup=False,
        progress_bar=False,
        # A blocking call would swallow Ctrl-C and return the unfinished chains as a result.
        blocking=False,
        **options,
    )


def _wait(samplers: list[Any]) -> list[Any]:
    try:
        return [sampler.wait() for sampler in samplers]
    except BaseException:
        for sampler in samplers:
            if not sampler.is_finished:
                sampler.cancel()
        raise
