"""Tune and run chains of NUTS, on threads. They share one metric and one step."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, n_threads, one_thread
from rankdepth.inference.density import Effort, GoOn
from rankdepth.inference.metric import Metric

#: The sampler's statistics, under ArviZ's names.
STATS = ("diverging", "energy", "lp", "n_steps", "step_size", "tree_depth")
_TYPES = {"diverging": bool, "n_steps": np.int64, "tree_depth": np.int64}
#: The share of the tuning after which only the step changes.
_METRIC_SHARE = 0.65


#: From a metric, a chain's place, a key for each draw, the target acceptance or 0, and the state of
#: dual averaging. It yields rows of (place, gradient, statistics), and the new state.
Advance: TypeAlias = Callable[[Metric, Floats, Any, float, Floats], Iterator[tuple[Floats, Floats]]]


def run_nuts(
    advance: Advance,
    starts: Floats,
    effort: Effort,
    rng: np.random.Generator,
    report: Callable[[float], None],
    root: Floats | None,
    go_on: GoOn | None = None,
) -> tuple[Floats, xr.Dataset]:
    """Points by chain and draw, and the sampler's statistics. Threads do not change them."""
    size = starts.shape[1]
    stop = threading.Event()
    done = np.zeros(effort.chains)
    lengths = _windows(effort.tune, 8 if root is None else 25)
    metric = Metric.diagonal(starts.mean(axis=0), np.ones(size))
    step = 0.1
    if root is not None:
        too_large = root.shape != metric.root.shape
        metric = (
            Metric.diagonal(metric.centre, np.linalg.norm(root, axis=1))
            if too_large
            else metric._replace(root=root)
        )
        step = 0.3

    def chain(i: int, *arguments: Any) -> tuple[Floats, float]:
        parts = []
        for part in advance(*arguments):
            parts.append(part)
            done[i] += len(part[0])
            if stop.is_set():
                break
        return np.vstack([table for table, _ in parts]), parts[-1][1][1]

    def window(length: int, target: float) -> tuple[Floats, float]:
        keys = rng.integers(2**32, size=(effort.chains, length, 2), dtype=np.uint32)
        tuning = np.array([np.log(step), np.log(step), 1, 0, np.log(2 * step)])
        jobs = [
            pool.submit(chain, i, metric, z, keys[i], target, tuning)
            for i, z in enumerate(metric.standard(starts))
        ]
        while wait(jobs, 0.1).not_done:
            report(min(done.mean() / (effort.tune + effort.draws), 1))
        tables, log_steps = zip(*(job.result() for job in jobs), strict=True)
        return np.array(tables), float(np.exp(np.mean(log_steps)))

    def drawn(table: Floats) -> tuple[Floats, xr.Dataset]:
        columns = zip(STATS, table[..., 2 * size :].transpose(2, 0, 1), strict=True)
        return metric.points(table[..., :size]), sample_stats(dict(columns))

    with ThreadPoolExecutor(n_threads()) as pool, one_thread():
        try:
            for i, length in enumerate(lengths, 1):
                last = i == len(lengths)
                table, step = window(length, effort.target_accept if last else 0.8)
                starts = metric.points(table[:, -1, :size])
                if not last:
                    metric = metric.learned(table[..., :size], table[..., size : 2 * size])
            table, _ = window(effort.draws, 0)
            while go_on and table.shape[1] < effort.most_draws and go_on(*drawn(table)):
                starts = metric.points(table[:, -1, :size])
                more = min(table.shape[1] // 2, effort.most_draws - table.shape[1])
                table = np.concatenate([table, window(more, 0)[0]], axis=1)
        finally:
            stop.set()
        found = drawn(table)
    report(1)
    return found


def sample_stats(columns: dict[str, Any]) -> xr.Dataset:
    """ArviZ's group, from each statistic by chain and draw."""
    stats = {n: (("chain", "draw"), np.array(columns[n], _TYPES.get(n, float))) for n in STATS}
    chains, draws = np.shape(columns["lp"])
    return xr.Dataset(stats, {"chain": np.arange(chains), "draw": np.arange(draws)})


def _windows(tune: int, first: int) -> list[int]:
    """Lengths that grow, after each of which the metric is learned, and then the last."""
    span = int(_METRIC_SHARE * tune)
    count = max(int(np.log(span / first) / np.log(1.6)) + 1, 1)
    stops = np.geomspace(span, min(first, span), count)[::-1].round().astype(int)
    return [int(each) for each in np.diff([0, *stops, tune])]
