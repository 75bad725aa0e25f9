"""Sample one end of the lists through PyMC: the built-in model, or the user's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError
from rankdepth.inference.engines import UserModel, user_model
from rankdepth.inference.nuts import Effort
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.spec import DepthSpec


def users_model(pymc_model: UserModel, lists: Rankings, spec: DepthSpec) -> Any:
    """The user's model, if it has a depth and a curve, and is of these lists."""
    by_list, depth = ("list",) * spec.many, "k_by_list" if spec.many else "k"
    needs: list[dict[str, tuple[str, ...]]] = [
        {"k_log_pmf": ("list", "depth"), "midpoint": ("list",), depth: by_list},
        {"curve": ("list", "curve_stage"), "theta": (*by_list, "stage")},
    ]
    model = user_model(pymc_model, lists, needs, {"list": spec.names})
    sizes = {"stage": spec.n_stages, "depth": spec.n_stages + 1}
    for dim in sizes.keys() & model.dim_lengths.keys():
        if (size := int(model.dim_lengths[dim].eval(mode="FAST_COMPILE"))) != sizes[dim]:
            raise InputError(f"The model's {dim!r} has length {size:,}, and needs {sizes[dim]:,}.")
    same = list(model.coords.get("list") or spec.names) == list(spec.names)
    if "k_offset" in model.named_vars:
        same &= np.array_equal(model.rvs_to_values[model["penalty"]].data, spec.joined("low"))
    if not same:
        raise InputError(
            "The pymc_model was built from other lists than those to be fitted, or with another "
            "reference or end."
        )
    return model


def sample_pymc(
    engine: Any,
    spec: DepthSpec,
    effort: Effort,
    rng: np.random.Generator,
    report: Callable[[float], None] = lambda _: None,
) -> EndDraws:
    """Sample a compiled model, and draw K wherever it was summed out."""
    pmf, depths = np.zeros((len(spec.lists), spec.n_stages + 1)), []

    def hear(log_pmf: Floats) -> None:
        depths.append(draw_depths(log_pmf, rng))
        pmf[:] += np.exp(log_pmf)

    summed = "k_log_pmf" in engine.names
    draws, stats = engine(effort, rng, report, {"k_log_pmf": hear} if summed else {})
    if not summed:
        return EndDraws.of(spec, draws, stats)
    error = float(draws["pooling_error"].std()) if "pooling_error" in draws else 0.0
    draws = draws.drop_vars("pooling_error", errors="ignore")
    return EndDraws(draws, stats, np.array(depths), pmf / len(depths), error)


def draw_depths(log_pmf: Floats, rng: np.random.Generator) -> Any:
    """Draw K along the last axis."""
    cumulative = np.exp(log_pmf).cumsum(axis=-1)
    return (cumulative < rng.random((*log_pmf.shape[:-1], 1)) * cumulative[..., -1:]).sum(axis=-1)
