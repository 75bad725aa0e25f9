"""Run nutpie's NUTS on a log density."""

import inspect
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from types import ModuleType, SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, n_threads
from rankdepth.inference.compiled import Density, recorder_address

#: From a point to its log density and gradient.
LogDensity: TypeAlias = Callable[[Floats], tuple[float, Floats]]

#: The releases whose private classes take a C function as `_private_model` passes it. A wrong guess
#: at a pointer would crash, and not raise, so other releases get the public route.
_TESTED_NUTPIE = "0.16."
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
    density: LogDensity,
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
    seeds = rng.integers(1, 2**62, effort.chains).tolist()
    counts = np.zeros((effort.chains, 1))

    def tick() -> None:
        report(counts.sum() / effort.chains / (effort.tune + effort.draws))

    def run(make: Callable[..., Any], at_once: int, raw: bool) -> list[Any]:
        traces = []
        for first in range(0, effort.chains, at_once):
            chains = range(first, min(first + at_once, effort.chains))
            models = [make(density, starts[i], counts[i]) for i in chains]
            pairs = zip(models, seeds[first:], strict=False)
            traces += _wait([_launch(m, effort, seed, low_rank, raw) for m, seed in pairs], tick)
        return traces

    tables = None
    if isinstance(density, Density) and metadata.version("nutpie").startswith(_TESTED_NUTPIE):
        with suppress(AttributeError, TypeError):
            tables = [_raw_table(trace) for trace in run(_private_model, n_threads(), True)]
    # A callback holds the GIL, and a PyTensor function cannot serve two threads.
    tables = tables or [_public_table(trace) for trace in run(_public_model, 1, False)]

    points = np.array([table["point"].reshape(-1, starts.shape[1]) for table in tables])
    stats = {
        ours: (("chain", "draw"), [table[theirs][-effort.draws :] for table in tables])
        for theirs, ours in _STATS.items()
    }
    coords = {"chain": np.arange(effort.chains), "draw": np.arange(effort.draws)}
    return points[:, -effort.draws :], xr.Dataset(stats, coords)


def _nutpie() -> ModuleType:
    with warnings.catch_warnings():
        # ArviZ 0.23, which nutpie imports, announces its successor.
        warnings.simplefilter("ignore", FutureWarning)
        import nutpie.compiled_pyfunc

    return nutpie


def _first_point(start: Floats) -> Callable[[int], Floats]:
    # nutpie refuses a start at which any component of the gradient is exactly zero.
    return lambda seed: start + np.random.default_rng(seed).normal(0, 1e-3, len(start))


def _public_model(density: LogDensity, start: Floats, count: Floats) -> Any:
    """A density as a Python callback."""

    def record(point: Floats) -> dict[str, Floats]:
        count[0] += 1
        return {"point": np.array(point)}

    return _nutpie().compiled_pyfunc.from_pyfunc(
        len(start),
        lambda: density,
        lambda *_: record,
        [np.dtype(float)],
        [(len(start),)],
        ["point"],
        make_initial_point_fn=_first_point(start),
    )


def _public_table(trace: Any) -> dict[str, Any]:
    stats = {name: trace["sample_stats"][name].values[0] for name in _STATS}
    return stats | {"point": trace["posterior"]["point"].values[0]}


def _private_model(density: Density, start: Floats, count: Floats) -> Any:
    """What nutpie makes of a PyMC model, made of a C function, so that chains run side by side."""
    lib, size, keep = _nutpie()._lib, len(start), (density, count)
    dim_sizes: dict[str, int] = {}
    model = lib.PyMcModel(
        lib.LogpFunc(density.address, density.data.ctypes.data, keep),
        lib.ExpandFunc(size, size, recorder_address(), count.ctypes.data, keep),
        lib.PyVariable.new_variables(["point"], ["float64"], [(size,)], dim_sizes, {}),
        size,
        dim_sizes,
        {},
        _first_point(start),
        None,
    )

    def make_sampler(settings: Any, _mean: Any, cores: int, *rest: Any) -> Any:
        return lib.PySampler.from_pymc(settings, cores, model, *rest)

    return SimpleNamespace(n_dim=size, _make_sampler=make_sampler)


def _raw_table(trace: Any) -> dict[str, Any]:
    import pyarrow

    draws, stats = (pyarrow.record_batch(table) for (table,) in trace.get_arrow_trace())
    columns = {name: np.asarray(stats.column(name)) for name in _STATS}
    return columns | {"point": draws.column("point").flatten().to_numpy()}


def _launch(model: Any, effort: Effort, seed: int, low_rank: bool, raw: bool) -> Any:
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
        chains=1,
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
