"""Run nutpie's NUTS, on a compiled log density or on any PyMC model."""

import inspect
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, n_threads
from rankdepth.inference.compiled import Density, recorder_address

#: nutpie's names for the sampler's statistics, and ArviZ's.
_STATS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "depth": "tree_depth",
}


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
    report: Callable[[float], None] = lambda _: None,
) -> tuple[Floats, xr.Dataset]:
    """Sample a density. Returns points (chain, draw, coordinate) and the sampler's statistics.

    Each chain is a sampler of its own, so that chain i starts at row i of `starts`. `report`
    hears the share of the work that is done.
    """
    import pyarrow

    seeds = rng.integers(1, 2**62, effort.chains).tolist()
    counts = np.zeros((effort.chains, 1))
    total = effort.chains * (effort.tune + effort.draws)
    traces = []
    for first in range(0, effort.chains, n_threads()):
        samplers = [
            _launch(_model(density, starts[i], counts[i]), effort, 1, seeds[i], low_rank, raw=True)
            for i in range(first, min(first + n_threads(), effort.chains))
        ]
        finished = _wait(samplers, lambda: report(counts.sum() / total))
        for trace in finished:
            traces.append([pyarrow.record_batch(table) for (table,) in trace.get_arrow_trace()])

    points = np.array([draws.column("point").flatten().to_numpy() for draws, _ in traces])
    stats = {
        ours: (
            ("chain", "draw"),
            [np.asarray(table.column(theirs))[-effort.draws :] for _, table in traces],
        )
        for theirs, ours in _STATS.items()
    }
    coords = {"chain": np.arange(effort.chains), "draw": np.arange(effort.draws)}
    points = points.reshape(effort.chains, -1, starts.shape[1])[:, -effort.draws :]
    return points, xr.Dataset(stats, coords)


def run_pymc(model: Any, effort: Effort, seed: int) -> tuple[xr.Dataset, xr.Dataset]:
    """Compile a PyMC model and sample it. Returns the posterior and the sampler's statistics."""
    from arviz_base import convert_to_datatree

    compiled = _nutpie().compile_pymc_model(model)
    sampler = _launch(compiled, effort, effort.chains, seed, low_rank=True, raw=False)
    tree = convert_to_datatree(_wait([sampler], lambda: None)[0])
    posterior = tree["posterior"].to_dataset()
    transformed = [str(name) for name in posterior if str(name).endswith("__")]
    stats = tree["sample_stats"].to_dataset()[list(_STATS)].rename(_STATS)
    return posterior.drop_vars(transformed).drop_attrs(), stats.drop_attrs()


def _nutpie() -> ModuleType:
    with warnings.catch_warnings():
        # ArviZ 0.23, which nutpie imports, announces its successor.
        warnings.simplefilter("ignore", FutureWarning)
        import nutpie.compile_pymc

    return nutpie


def _model(density: Density, start: Floats, count: Floats) -> Any:
    """What nutpie makes of a PyMC model, made of a density.

    These classes are not nutpie's public interface, which is why its version is capped. Its
    public way, a Python callback, holds the GIL and takes three times as long.
    """
    lib, size, keep = _nutpie()._lib, len(start), (density, count)

    def first_point(seed: int) -> Floats:
        # nutpie refuses a start at which any component of the gradient is exactly zero.
        return start + np.random.default_rng(seed).normal(0, 1e-3, size)

    dim_sizes: dict[str, int] = {}
    model = lib.PyMcModel(
        lib.LogpFunc(density.address, density.data.ctypes.data, keep),
        lib.ExpandFunc(size, size, recorder_address(), count.ctypes.data, keep),
        lib.PyVariable.new_variables(["point"], ["float64"], [(size,)], dim_sizes, {}),
        size,
        dim_sizes,
        {},
        first_point,
        None,
    )

    def make_sampler(settings: Any, _mean: Any, cores: int, *rest: Any) -> Any:
        return lib.PySampler.from_pymc(settings, cores, model, *rest)

    return SimpleNamespace(n_dim=size, _make_sampler=make_sampler)


def _launch(model: Any, effort: Effort, chains: int, seed: int, low_rank: bool, raw: bool) -> Any:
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
        return_raw_trace=raw,
        # A blocking call would swallow Ctrl-C and return the unfinished chains as a result.
        blocking=False,
        **options,
    )


def _wait(samplers: list[Any], tick: Callable[[], None]) -> list[Any]:
    traces: list[Any] = []
    try:
        while len(traces) < len(samplers):
            try:
                traces.append(samplers[len(traces)].wait(timeout=0.1))
            except TimeoutError:
                tick()
    except BaseException:
        for sampler in samplers[len(traces) :]:
            # A sampler that failed has nothing left to cancel.
            with suppress(Exception):
                sampler.cancel()
        raise
    return traces
