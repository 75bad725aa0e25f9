"""Refuse an index that is out of range. PyMC raises an error for one, where JAX would clip it."""

from collections.abc import Callable, Sequence
from typing import Any

import pytensor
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
    with in_python():
        # With no rewrite, none can drop an index whose result it does not need.
        function = pytensor.function(
            graph.inputs, outputs, mode=uncompiled().clone(optimizer=None), on_unused_input="ignore"
        )

    def check(points: Floats, data: Sequence[Any]) -> None:
        for point in points[:: len(points) // _DRAWS + 1]:
            try:
                with in_python():
                    function(point, *data)
            except IndexError as error:
                cause = str(error).partition("\n")[0]
                raise InputError(f"An index in the model is out of range: {cause}.") from error

    check(graph.layout.start[None], graph.data)
    places = [x for node in indexing for x in node.inputs[1:] if "int" in getattr(x, "dtype", "")]
    return check if graph.inputs[0] in ancestors(places, _shapes(nodes)) else None


def _shapes(nodes: set[Any]) -> list[Any]:
    """A shape depends on a parameter's size, and not on its value."""
    return [node.outputs[0] for node in nodes if type(node.op).__name__ in ("Shape", "Shape_i")]
