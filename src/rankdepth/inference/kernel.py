"""The one loop that is compiled for a model: BlackJAX's NUTS, with dual averaging of its step.

Compiling the gradient is most of a first fit's time, so it stands in the loop only once. To get
the density at a given point, the loop takes a step of length 0 from there.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc import hmc, nuts
from blackjax.optimizers.dual_averaging import DualAveragingState, dual_averaging

from rankdepth.inference.diagnostics import MAX_TREE_DEPTH
from rankdepth.inference.metric import Metric
from rankdepth.inference.nuts import STATS
from rankdepth.inference.programs import SETTINGS
from rankdepth.inference.to_jax import Traced

#: A call returns at most this many rows, and about this many values.
_ROWS, _VALUES = 64, 1_000_000
#: A call costs as much as ten gradients of a small model, which gets more rows within fewer values.
_MORE_ROWS, _FEW_VALUES = 256, 32_000
#: Chains already fill the cores. The arrays are too small for library calls or sums by parts.
#: LLVM's third level takes longer to compile, and its code is no quicker.
_OPTIONS = {
    "xla_cpu_multi_thread_eigen": False,
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_disable_hlo_passes": "tree_reduction_rewriter",
    "xla_cpu_prefer_vector_width": 512,
    "xla_backend_optimization_level": 2,
}


def compile_loop(model: Traced) -> tuple[Any, int]:
    """The executable, and its number of rows. `CompiledDensity._run` describes its arguments."""
    (size,), width = model.arguments[0].shape, sum(int(np.prod(shape)) for shape, _ in model.kinds)
    most = np.clip(_FEW_VALUES // (size + width), _ROWS, _MORE_ROWS)
    rows = int(np.clip(_VALUES // (size + width), 2, most))

    def loop(data: Any, metric: Any, given: Any) -> Any:
        # One array passes from Python more quickly than three.
        settings, rest = given[:SETTINGS], given[SETTINGS:].reshape(rows, size + 2)
        points, keys = rest[:, :size], rest[:, size:].astype(np.uint32)
        probes, stop, named = settings[:3].astype(int)

        @jax.custom_vjp
        def density(z: Any) -> Any:
            return _in_units(model, data, metric, z)[0]

        density.defvjp(partial(_in_units, model, data, metric), lambda slope, g: (g * slope,))

        def step(i: Any, carried: Any) -> Any:
            state, tuning, table = carried
            probe = i < probes
            # From an infinite density the first step diverges, which ends the path.
            state = _either(probe, hmc.HMCState(points[i], jnp.inf, jnp.zeros(size)), state)
            length = jnp.where(probe, 0.0, jnp.exp(tuning.log_x))
            state, info = nuts.build_kernel()(
                jax.random.wrap_key_data(keys[i], impl="threefry2x32"), state,
                density, length, jnp.ones(size), MAX_TREE_DEPTH,
            )  # fmt: skip
            left, right = info.trajectory_leftmost_state, info.trajectory_rightmost_state
            end = _either(left.logdensity == jnp.inf, right, left)
            state = _either(probe, hmc.HMCState(points[i], *end[2:]), state)
            tuned = dual_averaging()[1](tuning, settings[3] - info.acceptance_rate)
            stats = {
                "diverging": info.is_divergent,
                "energy": info.energy,
                "lp": state.logdensity,
                "n_steps": info.num_integration_steps,
                "step_size": length,
                "tree_depth": info.num_trajectory_expansions,
            }
            row = [state.position, state.logdensity_grad, *(stats[name] for name in STATS)]
            tuning = _either(probe | (settings[3] == 0), tuning, tuned)
            return state, tuning, table.at[i].set(jnp.hstack(row))

        def name(i: Any, table: Any) -> Any:
            return table.at[i].set(model.variables(points[i], *data))

        first = hmc.HMCState(points[0], 0.0, points[0]), DualAveragingState(*settings[4:])
        empty = jnp.zeros((rows, 2 * size + len(STATS)))
        _, tuning, table = jax.lax.fori_loop(0, stop, step, (*first, empty))
        return table, jnp.stack(tuning), jax.lax.fori_loop(0, named, name, jnp.zeros((rows, width)))

    plain = Metric.diagonal(np.zeros(size), np.ones(size)).operands()
    given = jax.ShapeDtypeStruct((SETTINGS + rows * (size + 2),), float)
    lowered = jax.jit(loop).lower(model.arguments[1:], plain, given)
    try:
        return lowered.compile(_OPTIONS), rows
    except jax.errors.JaxRuntimeError:
        # XLA renames its options often, and these only add speed.
        return lowered.compile(), rows


def _in_units(model: Traced, data: Any, metric: Any, z: Any) -> tuple[Any, Any]:
    """The value and the gradient in the sampler's coordinates, from a metric's `operands`."""
    if len(metric) == 3:
        centre, root, transposed = metric
        value, slope = model.value_and_gradient(centre + root @ z, *data)
        return value, transposed @ slope
    centre, scale, change, onto_axes, axes, onto_change = metric
    value, slope = model.value_and_gradient(centre + scale * (z + change @ (onto_axes @ z)), *data)
    return value, scale * slope + axes @ (onto_change @ (scale * slope))


def _either(condition: Any, first: Any, second: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), first, second)
