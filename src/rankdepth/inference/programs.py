"""A model's machine code, which is kept on disk. Running it needs JAX, and not PyMC."""

import hashlib
import os
import pickle
import platform
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple, Self

import jax
import numpy as np
import xarray as xr
from jax.experimental import serialize_executable
from llvmlite import binding

from rankdepth.arrays import Floats, in_threads
from rankdepth.caching import cache_folder, code_of, read_entry, write_entry
from rankdepth.inference.density import Density, Effort, GoOn, Layout
from rankdepth.inference.diagnostics import MAX_TREE_DEPTH
from rankdepth.inference.metric import Metric
from rankdepth.inference.nuts import STATS, run_nuts

_LIBRARIES = ("jax", "jaxlib", "blackjax", "pymc", "pytensor", "numpy")
#: A chain comes back to Python about this often, in seconds, so that Ctrl-C can stop it.
_PAUSE = 0.2
#: How many numbers tell the loop what to do.
SETTINGS = 9
#: The loop's own code, and the constants that it imports. A model's digest covers the rest.
_LOOP_FILES = ("kernel.py", "metric.py")
_LOOP_CONSTANTS = {"MAX_TREE_DEPTH": MAX_TREE_DEPTH, "SETTINGS": SETTINGS, "STATS": STATS}


class Program(NamedTuple):
    """What `kernel.compile_loop` made."""

    executable: Any
    rows: int
    #: The shape and the type of each named variable.
    kinds: list[tuple[tuple[int, ...], str]]


class Pointer(NamedTuple):
    """Which program a `Recipe` has. Models that share one may name their variables differently."""

    digest: str
    layout: Layout


@contextmanager
def own_settings() -> Iterator[None]:
    """64-bit floats on the CPU, for this thread alone."""
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        yield


@cache
def why_no_cpu() -> str:
    """Start JAX with the CPU among its platforms. If that cannot be done, this says why."""
    platforms = jax.config.jax_platforms
    if platforms and "cpu" not in platforms.split(","):
        # The user's choice stays first, and so stays the default for their own work.
        jax.config.update("jax_platforms", f"{platforms},cpu")
    try:
        jax.devices("cpu")
    except (RuntimeError, AssertionError):
        jax.config.update("jax_platforms", platforms)
        return f"JAX cannot use the processor with JAX_PLATFORMS={platforms}"
    return ""


def load(digest: str) -> Program | None:
    """The program of a model's digest. One that is missing, damaged or stale is None."""
    # Outside these settings, JAX would round a program's large constants to single precision.
    with suppress(Exception), own_settings():
        code, rows, kinds = _read("programs", digest)
        executable = serialize_executable.deserialize_and_load(
            *code, backend="cpu", execution_devices=jax.devices("cpu")[:1]
        )
        return Program(executable, rows, kinds)
    return None


def keep(digest: str, program: Program) -> None:
    """Save a program where that can be done."""
    with suppress(Exception):
        code = serialize_executable.serialize(program.executable)
        _write("programs", digest, (code, program.rows, program.kinds))


def load_pointer(key: str) -> Pointer | None:
    """The pointer of a recipe's key. One that is missing, damaged or stale is None."""
    with suppress(Exception):
        return Pointer(*_read("pointers", key))
    return None


def keep_pointer(key: str, pointer: Pointer) -> None:
    """Save a pointer where that can be done."""
    with suppress(Exception):
        _write("pointers", key, tuple(pointer))


def _read(kind: str, key: str) -> Any:
    return pickle.loads(read_entry(_path(kind, key)))


def _write(kind: str, key: str, value: Any) -> None:
    write_entry(_path(kind, key), pickle.dumps(value))


def _path(kind: str, key: str) -> Path:
    if (folder := cache_folder(kind)) is None:
        raise OSError("There is no cache.")
    return folder / hashlib.sha256(f"{key} {_environment()}".encode()).hexdigest()[:40]


@cache
def _environment() -> str:
    """All besides a model that decides its machine code. A cluster's nodes may share a cache."""
    code = [code_of(Path(__file__).with_name(name).read_bytes()) for name in _LOOP_FILES]
    machine = [platform.system(), binding.get_host_cpu_features().flatten()]
    versions = [platform.python_version(), *map(metadata.version, _LIBRARIES)]
    flags = [os.environ.get("XLA_FLAGS"), jax.config.jax_threefry_partitionable]
    parts = [code, _LOOP_CONSTANTS, machine, versions, flags]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@dataclass(frozen=True, eq=False)
class CompiledDensity(Density):
    """A program with its data."""

    program: Program

    def at(self, points: Floats) -> tuple[Floats, Floats]:
        size, table = points.shape[1], self._rows(points, 0, [1, 1, 0])
        return table[:, 2 * size + STATS.index("lp")], table[:, size : 2 * size]

    def values(self, points: Floats) -> dict[str, Any]:
        table, kinds = self._rows(points, 2, [0, 0, 1]), self.program.kinds
        columns = np.split(table, np.cumsum([np.prod(shape, dtype=int) for shape, _ in kinds]), 1)
        return {
            name: own.reshape(len(own), *shape).astype(dtype)
            for name, own, (shape, dtype) in zip(self.layout.dims, columns, kinds, strict=False)
        }

    def sample(
        self,
        starts: Floats,
        effort: Effort,
        rng: np.random.Generator,
        report: Callable[[float], None],
        root: Floats | None = None,
        go_on: GoOn | None = None,
    ) -> tuple[Floats, xr.Dataset]:
        return run_nuts(self._advance, starts, effort, rng, report, root, go_on)

    def with_data(self, arrays: Mapping[str, Any]) -> Self:
        # What stays the same is not handed to JAX again.
        return Density.with_data(replace(self, data=self._data), arrays)

    def _advance(
        self, metric: Metric, z: Floats, keys: Any, target: float, tuning: Floats
    ) -> Iterator[tuple[Floats, Floats]]:
        """Take a draw for each key. How they are split among calls does not change them."""
        count, fixed = 8, _on_device(metric.operands())
        while len(keys):
            own, began = keys[: min(count, self.program.rows - 1)], time.perf_counter()
            settings = [1, len(own) + 1, 0, target, *tuning]
            table, tuning = map(np.asarray, self._run(fixed, z[None], settings, own)[:2])
            z, keys = table[len(own), : len(z)], keys[len(own) :]
            count = int(len(own) * _PAUSE / (time.perf_counter() - began + 1e-6)) + 1
            yield table[1 : len(own) + 1], tuning

    def _run(self, metric: Any, points: Floats, settings: list[float], keys: Any = None) -> Any:
        """Call the loop, which returns a table, the step's tuning and the named variables.

        `settings` are how many rows to spend on the density at `points`, how many to fill in all,
        at how many points to name the variables, the target acceptance or 0, and the tuning.
        """
        given = np.zeros(SETTINGS + self.program.rows * (points.shape[1] + 2))
        given[: len(settings)], rest = settings, given[SETTINGS:].reshape(self.program.rows, -1)
        rest[: len(points), :-2] = points
        if keys is not None:
            rest[1 : len(keys) + 1, -2:] = keys
        with jax.enable_x64(True):
            return self.program.executable(self._data, metric, given)

    def _rows(self, points: Floats, output: int, tasks: list[int]) -> Floats:
        """One of the loop's outputs, with a row for each point."""
        parts = [
            points[i : i + self.program.rows] for i in range(0, len(points), self.program.rows)
        ]

        def found(x: Floats) -> Floats:
            table = self._run(_plain(x.shape[1]), x, [len(x) * each for each in tasks])[output]
            return np.asarray(table)[: len(x)]

        # A climb asks for one point at a time, which is quicker than starting a thread.
        return np.concatenate(in_threads(found, parts) if parts[1:] else [found(points)])

    @cached_property
    def _data(self) -> Any:
        return _on_device(list(self.data))


@lru_cache(maxsize=4)
def _plain(size: int) -> Any:
    return _on_device(Metric.diagonal(np.zeros(size), np.ones(size)).operands())


def _on_device(arrays: list[Any]) -> Any:
    with own_settings():
        return [x if isinstance(x, jax.Array) else jax.device_put(x) for x in arrays]
