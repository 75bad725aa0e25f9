"""Compiled PyTensor graphs, kept on disk so that a later process starts at once.

A graph's arrays become arguments of the compiled function, so other data of the same shape, as in
a study, need no new compiling. The key is the rest of the graph, and the libraries' versions.
"""

import hashlib
import pickle
import platform
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from importlib import metadata
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from numba.core.errors import NumbaPerformanceWarning
from pytensor.graph.op import Op
from pytensor.graph.replace import clone_replace
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import graph_inputs, toposort
from pytensor.scalar import ScalarOp
from pytensor.tensor.rewriting.basic import topo_constant_folding

from rankdepth.arrays import Floats
from rankdepth.caching import cache_folder
from rankdepth.errors import InputError
from rankdepth.files import staged

_LIBRARIES = ("pymc", "pytensor", "numba", "llvmlite", "numpy", "scipy")


class _ForeignOpError(Exception):
    """An operation whose code may change while its name and the versions stay the same."""


def compile_graph(
    point: Any, outputs: Sequence[Any], *, gradient: bool = False
) -> Callable[[Floats], list[Any]]:
    """A function from a point to the outputs, followed if asked by the first one's gradient."""
    shared = [each for each in graph_inputs(outputs) if hasattr(each, "get_value")]
    sizes = [each for each in shared if each.ndim or each.dtype != "float64"]
    outputs = clone_replace(outputs, {s: s.type.make_constant(s.get_value()) for s in sizes})
    with pytensor.config.change_flags(cxx=""), np.errstate(all="ignore"):
        outputs = rewrite_graph(outputs, include=(), custom_rewrite=topo_constant_folding)
    arrays = [
        each
        for each in graph_inputs(outputs)
        if each in shared or np.size(getattr(each, "data", 0)) > 4
    ]
    inputs = [point, *(each.type() for each in arrays)]
    outputs = clone_replace(outputs, dict(zip(arrays, inputs[1:], strict=True)))
    values = [np.array(a.get_value() if a in shared else a.data, order="C") for a in arrays]
    with _no_speed_advice():
        function = _kept(inputs, outputs, gradient)
    function.trust_input = True
    called = False

    def call(x: Floats) -> Any:
        nonlocal called
        # Numba compiles at the first call.
        with nullcontext() if called else _no_speed_advice():
            called = True
            return function(x, *values)

    return call


@contextmanager
def _no_speed_advice() -> Iterator[None]:
    """Hide warnings about PyTensor's speed, which a user of this package cannot act on."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(BLAS|object mode|dynamic globals|Loop fusion)")
        warnings.simplefilter("ignore", NumbaPerformanceWarning)
        yield


def graph_key(inputs: Sequence[Any], outputs: Sequence[Any]) -> str:
    """A digest of all that decides what a graph computes."""
    names = {each: f"input {i} {each.type}" for i, each in enumerate(inputs)}

    def name(variable: Any) -> str:
        return names.get(variable) or f"{variable.type} {_describe(variable.data)}"

    for node in toposort(outputs, inputs):
        text = f"{_describe(node.op)} {[name(each) for each in node.inputs]}"
        own = hashlib.sha256(text.encode()).hexdigest()
        names |= {each: f"{own} {i} {each.type}" for i, each in enumerate(node.outputs)}
    return hashlib.sha256(repr(list(map(name, (*inputs, *outputs)))).encode()).hexdigest()


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, tuple | list):
        return repr([_describe(each) for each in value])
    if not isinstance(value, Op | ScalarOp):
        return repr(value)
    kind = type(value)
    if kind.__module__.split(".")[0] not in ("pytensor", "pymc"):
        raise _ForeignOpError
    parts = [kind.__module__, kind.__qualname__, str(value)]
    parts += [_describe(getattr(value, prop)) for prop in getattr(value, "__props__", ())]
    if hasattr(value, "fgraph"):
        parts += [graph_key(value.fgraph.inputs, value.fgraph.outputs)]
        parts += [repr(getattr(value, "info", None))]
    elif isinstance(value, Op) and not isinstance(value, ScalarOp) and not _has_props(value):
        raise _ForeignOpError
    return repr(parts)


def _has_props(op: Any) -> bool:
    """Whether the operation says what makes it what it is. One that wraps a function does not."""
    return hasattr(op, "__props__") and not hasattr(op, "_FromFunctionOp__fn")


def _kept(inputs: list[Any], outputs: Sequence[Any], gradient: bool) -> Any:
    folder, config = cache_folder("models"), pytensor.config
    # PyMC 5 would choose C, which compiles and samples more slowly. A user's own choice stands.
    mode = "NUMBA" if (config.mode, config.linker) == ("Mode", "auto") else config.mode
    try:
        setting = [gradient, platform.python_version(), platform.machine(), str(mode)]
        setting += [config.linker, config.cxx, *map(metadata.version, _LIBRARIES)]
        key = hashlib.sha256(f"{graph_key(inputs, outputs)} {setting}".encode()).hexdigest()[:32]
    except _ForeignOpError:
        folder = None
    if folder:
        # A file that is missing or damaged is made again.
        with suppress(Exception):
            return pickle.loads((folder / key).read_bytes())
    if gradient:
        logp = pm.pytensorf.rewrite_pregrad(outputs[0])
        outputs = [logp, pytensor.grad(logp, inputs[0], disconnected_inputs="ignore")]
    function = pm.pytensorf.compile(inputs, outputs, mode=mode, on_unused_input="ignore")
    if folder:
        unkept = (InputError, pickle.PicklingError, AttributeError, RecursionError)
        with suppress(*unkept), staged(folder) as scratch:
            (scratch / key).write_bytes(pickle.dumps(function))
    return function
