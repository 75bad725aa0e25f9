"""From a model's graph to JAX. This imports PyTensor's back end, so only compiling needs it."""

import hashlib
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytensor
from jax.scipy import special
from pytensor.compile.mode import JAX
from pytensor.gradient import DisconnectedGrad, ZeroGrad
from pytensor.graph.basic import Apply
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.op import Op
from pytensor.scalar.basic import Switch
from pytensor.scalar.math import Erfc, Erfcinv, Erfcx, Log1mexp, Softplus
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.subtensor import AdvancedSubtensor

from rankdepth.inference.graph import Graph, in_python

# The import turns 64-bit floats on for the whole process. `_convert` puts that off until the user
# converts a graph of their own, so that their other work in JAX keeps its precision.
_users_choice = jax.config.values["jax_enable_x64"]
from pytensor.link.jax.dispatch import jax_funcify  # noqa: E402

jax.config.update("jax_enable_x64", _users_choice)
_pytensors_own = jax_funcify.dispatch(FunctionGraph)
#: JAX's mark for a large constant that it left out of a function's text, and the limit on those.
_HOISTED, _EMBEDDED = "jax.const", "jax_embedded_constants_max_bytes"


@jax_funcify.register(FunctionGraph)
def _convert(fgraph: Any, **options: Any) -> Any:
    if not jax.config.jax_enable_x64 and pytensor.config.floatX == "float64":
        jax.config.update("jax_enable_x64", True)
    return _pytensors_own(fgraph, **options)


@jax.custom_jvp
def _erfcinv(x: Any) -> Any:
    return -special.ndtri(x / 2) / np.sqrt(2)


def _erfcx(x: Any) -> Any:
    near, far = jnp.minimum(x, 25), jnp.maximum(x, 25)
    series = jnp.polyval(np.array([105, -15, 3, -1, 1.0]), 0.5 / far**2) / far / np.sqrt(np.pi)
    return jnp.where(x < 25, jnp.exp(near**2) * special.erfc(near), series)


_erfcinv.defjvps(lambda step, y, _x: -step * np.sqrt(np.pi) / 2 * jnp.exp(y**2))
# PyTensor 2 has no form of these two without TensorFlow Probability.
jax_funcify.register(Erfcinv, lambda *_, **__: _erfcinv)
jax_funcify.register(Erfcx, lambda *_, **__: _erfcx)
# Its forms of these choose between branches, and one that overflows makes the gradient NaN.
jax_funcify.register(Softplus, lambda *_, **__: jax.nn.softplus)
jax_funcify.register(Log1mexp, lambda *_, **__: lambda x: jax.nn.log1mexp(-x))


class _Marked(Op):  # type: ignore[misc]
    """The identity, which JAX runs as a `rule` that steers its gradient or its compiler."""

    __props__ = ("rule",)

    def __init__(self, rule: Callable[[Any], Any]) -> None:
        self.rule = rule

    def make_node(self, x: Any) -> Any:
        return Apply(self, [x], [x.type()])

    def perform(self, _node: Any, inputs: Any, outputs: Any) -> None:
        outputs[0][0] = np.array(inputs[0])


@jax.custom_vjp
def _without_nan(x: Any) -> Any:
    return x


_without_nan.defvjp(lambda x: (x, None), lambda _, slope: (jnp.where(jnp.isnan(slope), 0, slope),))
jax_funcify.register(_Marked, lambda op, **_: op.rule)


def _guard_branches(fgraph: FunctionGraph) -> None:
    """Keep a branch that a switch did not take from making the gradient NaN, as 0 × ∞ would."""
    guarded = set()

    def is_branch(node: Any, place: int) -> bool:
        chooses = place and isinstance(getattr(node.op, "scalar_op", None), Switch)
        # Against a constant, such as −∞, the switch only bounds a density.
        return node in guarded or bool(chooses and node.inputs[3 - place].owner)

    for node in reversed(fgraph.toposort()):
        if all(is_branch(*client) for out in node.outputs for client in fgraph.clients[out]):
            guarded.add(node)
    for node in [n for n in fgraph.toposort() if n in guarded and isinstance(n.op, Elemwise)]:
        for place, given in enumerate(node.inputs):
            if given.owner and given.dtype == "float64":
                fgraph.change_node_input(node, place, _Marked(_without_nan)(given))


def _compute_once(fgraph: FunctionGraph) -> None:
    """Keep XLA from repeating costly work in each reader of a value.

    It takes the error function's polynomials for cheap, and works out a vector's entry anew each
    time that an index names it.
    """
    varying, costly = {fgraph.inputs[0]}, dict[Any, None]()
    for node in fgraph.toposort():
        if not varying.isdisjoint(node.inputs):
            varying.update(node.outputs)
        if isinstance(getattr(node.op, "scalar_op", None), Erfc | Erfcinv):
            costly |= dict.fromkeys([*node.inputs, *node.outputs])
        elif isinstance(node.op, AdvancedSubtensor):
            costly[node.inputs[0]] = None
    for value in [each for each in costly if each in varying and each.dtype == "float64"]:
        kept = _Marked(jax.lax.optimization_barrier)(value)
        for reader, place in list(fgraph.clients[value]):
            fgraph.change_node_input(reader, place, kept)


class Traced(NamedTuple):
    """A model's functions of a point and its data."""

    value_and_gradient: Callable[..., Any]
    #: The named variables, end to end.
    variables: Callable[..., Any]
    #: The shape and the type of each of them.
    kinds: list[tuple[tuple[int, ...], str]]
    arguments: list[Any]

    def digest(self) -> str | None:
        """A name for all that the functions compute: XLA's own text of them, constants included.

        One that calls back to Python has none, since its text does not say what Python does.
        """
        text = self._text()
        if _HOISTED in text and (usual := jax.config.values.get(_EMBEDDED)) is not None:
            jax.config.update(_EMBEDDED, -1)
            try:
                text = self._text()
            finally:
                jax.config.update(_EMBEDDED, usual)
        if "callback" in text or _HOISTED in text:
            return None
        return hashlib.sha256(repr([text, self.kinds]).encode()).hexdigest()

    def _text(self) -> str:
        functions = self.value_and_gradient, self.variables
        return "".join(each.lower(*self.arguments).as_text() for each in functions)  # type: ignore[attr-defined]


def trace(graph: Graph) -> Traced:
    """Raises whatever PyTensor or JAX does for a graph with no JAX form."""
    fgraph = FunctionGraph(graph.inputs, graph.outputs)
    for node in fgraph.toposort():
        if isinstance(node.op, DisconnectedGrad | ZeroGrad):
            # JAX takes the gradient, and PyTensor would drop these marks before that.
            fgraph.replace(node.outputs[0], _Marked(jax.lax.stop_gradient)(*node.inputs))
    with in_python(), warnings.catch_warnings():
        # Assertions on shapes are dropped, and tracing checks the shapes instead.
        warnings.filterwarnings("ignore", "Skipping .* as JAX tracing would remove it")
        JAX.excluding("fusion").optimizer.rewrite(fgraph)
        _guard_branches(fgraph)
        _compute_once(fgraph)
        logp, named = (_function(fgraph, part) for part in (slice(1), slice(1, None)))
    arguments = [jax.ShapeDtypeStruct(each.type.shape, each.dtype) for each in graph.inputs]
    named = jax.jit(named)
    kinds = [(each.shape, str(each.dtype)) for each in named.eval_shape(*arguments)]
    # Without its unused arguments, a function's text would not say which of the data it reads.
    whole = partial(jax.jit, keep_unused=True)
    traced = Traced(
        whole(jax.value_and_grad(lambda *given: jnp.float64(logp(*given)[0]))),
        whole(lambda *given: jnp.concatenate([x.ravel() for x in named(*given)], dtype=float)),
        kinds,
        arguments,
    )
    traced.value_and_gradient.eval_shape(*arguments)  # type: ignore[attr-defined]
    return traced


def _function(fgraph: FunctionGraph, part: slice) -> Any:
    return jax_funcify(FunctionGraph(fgraph.inputs, fgraph.outputs[part]))
