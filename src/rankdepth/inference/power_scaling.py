"""How far an answer moves when a prior is raised to a power (Kallioinen and others 2024)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats
from rankdepth.inference.priors import Priors

#: A shift of more posterior standard deviations than this is worth a sentence.
SENSITIVE = 0.5


def top_level(model: Any) -> list[Any]:
    """A model's free variables that are no hierarchical layer, whether centred or not."""
    from pytensor.graph.traversal import ancestors
    from pytensor.scalar import Mul

    free = set(model.free_RVs)

    def roots(variable: Any) -> set[Any]:
        return free.intersection(ancestors([variable], free))

    layers = {each for each in free if any(map(roots, each.owner.inputs))}
    everything = [*model.basic_RVs, *model.deterministics, *model.potentials]
    for node in {each.owner for each in ancestors(everything) if each.owner}:
        if isinstance(getattr(node.op, "scalar_op", None), Mul):
            factors = [own for own in map(roots, node.inputs) if own]
            alone = [next(iter(own)) for own in factors if len(own) == 1 and factors[1:]]
            layers |= set(filter(_is_standard, alone))
    return [each for each in model.free_RVs if each not in layers]


def _is_standard(variable: Any) -> bool:
    """Whether it is a vector of unit normals, as a layer that is not centred begins."""
    from pytensor.graph.traversal import graph_inputs

    op = variable.owner.op
    if not variable.ndim or not type(op).__name__.endswith("NormalRV"):
        return False
    given = op.dist_params(variable.owner)[: 1 if "ZeroSum" in type(op).__name__ else 2]
    leaves = [getattr(leaf, "data", None) for leaf in graph_inputs(given)]
    return all(leaf is not None and np.isin(leaf, (0, 1)).all() for leaf in leaves)


def top_log_priors(priors: Priors, draws: Mapping[str, Floats]) -> dict[str, Floats]:
    """By prior, the log density of each draw.

    In a model average, a draw whose form lacks a parameter holds 0 there. It gets the mean of the
    other draws, so that scaling a prior leaves the forms' weights as they are.
    """
    found = {}
    for name, values in draws.items():
        values = values.reshape(len(values), -1)
        logp = np.ma.masked_invalid(np.where(values == 0, np.nan, priors[name].log_density(values)))
        found[name] = np.where(logp.mask, logp.mean(axis=0).filled(0), logp).sum(axis=1)
    return found


def shifts(log_priors: Mapping[str, Floats], answers: Floats) -> pd.Series:
    """By prior, the largest slope of an answer's mean in its power, in sd and net of chance."""
    answers = answers.reshape(len(answers), -1)
    standard = (answers - answers.mean(axis=0)) / np.maximum(answers.std(axis=0), 1e-12)
    found = {}
    for name, logp in log_priors.items():
        slopes = (logp - logp.mean()) @ standard / len(logp)
        found[name] = max(np.abs(slopes).max() - 3 * logp.std() / np.sqrt(len(logp)), 0)
    return (
        pd.Series(found, dtype=float, name="shift")
        .rename_axis("prior")
        .sort_values(ascending=False)
    )
