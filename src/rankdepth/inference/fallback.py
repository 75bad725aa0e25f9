"""A graph with no JAX form: PyTensor compiles it, and nutpie samples it, a chain at a time."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import xarray as xr
from numba.core.errors import NumbaPerformanceWarning

from rankdepth.arrays import Floats
from rankdepth.inference.density import Density, Effort, GoOn
from rankdepth.inference.graph import Graph
from rankdepth.inference.nuts import STATS, sample_stats
from rankdepth.inference.uncompiled import uncompiled

#: nutpie's names for the statistics, where they are not ArviZ's.
_NAMES = {"lp": "logp", "tree_depth": "depth"}


@dataclass(frozen=True, eq=False)
class NutpieDensity(Density):
    """PyTensor's functions with their data."""

    value_and_gradient: Any
    variables: Any

    @classmethod
    def of(cls, graph: Graph, coords: Any) -> "NutpieDensity":
        """Compile with the back end that PyTensor's flags choose."""
        logp = pm.pytensorf.rewrite_pregrad(graph.outputs[0])
        options = {"on_unused_input": "ignore"}
        outputs = [logp, pytensor.grad(logp, graph.inputs[0], disconnected_inputs="ignore")]
        with _no_speed_advice():
            density = pm.pytensorf.compile(graph.inputs, outputs, **options)
            # Numba compiles at the first call.
            density(graph.layout.start, *graph.data)
        variables = pytensor.function(graph.inputs, graph.outputs[1:], mode=uncompiled(), **options)
        return cls(graph.layout, graph.data, coords, density, variables)

    def at(self, points: Floats) -> tuple[Floats, Floats]:
        logp, gradient = self._each(self.value_and_gradient, points)
        return logp, gradient

    def values(self, points: Floats) -> dict[str, Any]:
        return dict(zip(self.layout.dims, self._each(self.variables, points), strict=True))

    def sample(
        self,
        starts: Floats,
        effort: Effort,
        rng: np.random.Generator,
        report: Callable[[float], None],
        root: Floats | None = None,
        go_on: GoOn | None = None,
    ) -> tuple[Floats, xr.Dataset]:
        traces = []
        for start in starts:
            traces.append(self._chain(start, effort, int(rng.integers(1, 2**62))))
            report(len(traces) / len(starts))
        stats = {n: [t["sample_stats"][_NAMES.get(n, n)].values[0] for t in traces] for n in STATS}
        points = np.array([trace["posterior"]["point"].values[0] for trace in traces])
        return points.reshape(len(starts), effort.draws, -1), sample_stats(stats)

    def _each(self, function: Any, points: Floats) -> list[Any]:
        with np.errstate(all="ignore"):
            rows = [list(map(np.array, function(np.array(x), *self.data))) for x in points]
        return [np.array(column) for column in zip(*rows, strict=True)]

    def _chain(self, start: Floats, effort: Effort, seed: int) -> Any:
        with warnings.catch_warnings():
            # ArviZ 0.23, which nutpie imports, announces its successor.
            warnings.simplefilter("ignore", FutureWarning)
            import nutpie
            from nutpie.compiled_pyfunc import from_pyfunc

        model = from_pyfunc(
            len(start),
            lambda: self,
            lambda *_: lambda point: {"point": np.array(point)},
            [np.dtype(float)],
            [start.shape],
            ["point"],
            # nutpie refuses a start at which any component of the gradient is exactly zero.
            make_initial_point_fn=lambda own: np.random.default_rng(own).normal(start, 1e-3),
        )
        # A blocking call would swallow Ctrl-C and return the unfinished chain as a result.
        sampler = nutpie.sample(
            model, draws=effort.draws, tune=effort.tune, target_accept=effort.target_accept,
            chains=1, seed=seed, save_warmup=False, progress_bar=False, blocking=False,
        )  # fmt: skip
        try:
            while True:
                with suppress(TimeoutError):
                    return sampler.wait(timeout=0.1)
        except KeyboardInterrupt:
            sampler.cancel()
            raise


@contextmanager
def _no_speed_advice() -> Iterator[None]:
    """Hide warnings about PyTensor's speed, which a user of this package cannot act on."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(BLAS|object mode|dynamic globals|Loop fusion)")
        warnings.simplefilter("ignore", NumbaPerformanceWarning)
        yield
