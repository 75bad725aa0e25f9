"""Refuse an index that is out of range. PyMC raises an error for one, where JAX would clip it."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import pytensor
from numpy.exceptions import AxisError
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import ancestors

from rankdepth.arrays import Floats
from rankdepth.errors import InputError
from rankdepth.inference.graph import Graph, in_python
from rankdepth.inference.uncompiled import uncompiled

#: An index that depends on the parameters is checked at about so many draws.
_DRAWS = 200


def index_check(graph: Graph) -> Callable[[Floats, Sequence[Any]], None] | None:
    """Run the graph's indexing in NumPy at its start. Returns the check that draws still need."""
    nodes = {each.owner for each in ancestors(graph.outputs) if each.owner}
    indexing = [node for node in nodes if "Subtensor" in type(node.op).__name__]
    nested = [node for node in nodes if isinstance(node.op, HasInnerGraph)]
    if not (outputs := [node.outputs[0] for node in indexing + nested]):
        return None

    @cache
    def function_of(*wanted: Any) -> Any:
        # With no rewrite, none can drop an index whose result it does not need.
        mode = uncompiled().clone(optimizer=None)
        return pytensor.function(graph.inputs, list(wanted), mode=mode, on_unused_input="ignore")

    def check(points: Floats, data: Sequence[Any]) -> None:
        with in_python():
            for point in points[:: len(points) // _DRAWS + 1]:
                if not _runs(function_of(*outputs), point, data):
                    for output in outputs:
                        _runs(function_of(output), point, data)

    check(graph.layout.start[None], graph.data)
    places = [x for node in indexing for x in node.inputs[1:] if "int" in getattr(x, "dtype", "")]
    return check if graph.inputs[0] in ancestors(places, _shapes(nodes)) else None


def _runs(function: Any, point: Floats, data: Sequence[Any]) -> bool:
    """False where NumPy fails for another cause than an index, as it does on PyMC 5's CAR."""
    try:
        function(point, *data)
    except Exception as error:
        if isinstance(error, IndexError) and not isinstance(error, AxisError):
            cause = str(error).partition("\n")[0]
            raise InputError(f"An index in the model is out of range: {cause}.") from error
        return False
    return True


def _shapes(nodes: set[Any]) -> list[Any]:
    """A shape depends on a parameter's size, and not on its value."""
    return [node.outputs[0] for node in nodes if type(node.op).__name__ in ("Shape", "Shape_i")]
