"""One posterior from several: the forms of the model by their weights, and the two directions."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from rankdepth.arrays import Ints
from rankdepth.inference.density import Effort
from rankdepth.models.depth.forms import NEGLIGIBLE, Form, weights
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.spec import DepthSpec

#: A form with less than this share of the draws is tuned for half as long.
_MINOR = 0.25


def sample_forms(
    choices: Sequence[Form],
    effort: Effort,
    rng: np.random.Generator,
    report: Callable[[float], None],
    rough: bool = False,
) -> EndDraws:
    """Give each form its share of every chain's draws. A variable that a form lacks is 0 there."""
    shares = weights(choices)
    shares = shares * (shares >= NEGLIGIBLE)
    counts = np.diff(np.round(effort.draws * shares.cumsum() / shares.sum()), prepend=0).astype(int)
    used, fits = np.flatnonzero(counts).tolist(), []
    for i in used:
        done, share = counts[:i].sum() / effort.draws, counts[i] / effort.draws
        tune = effort.tune if share >= _MINOR else min(effort.tune, max(effort.tune // 2, 120))
        own = replace(effort, draws=int(counts[i]), tune=tune)
        fits.append(choices[i].sample(own, rng, _part(report, done, share), rough, choices))
    if len(fits) == 1:
        return fits[0]
    # The forms are interleaved at random, and each keeps its own draws in their order.
    order = np.argsort(np.argsort(rng.permutation(np.repeat(used, counts[used])), kind="stable"))
    variables = _interleaved([fit.variables for fit in fits], order)
    stats = _interleaved([fit.stats for fit in fits], order)
    depth = np.concatenate([f.depth.reshape(effort.chains, -1, f.depth.shape[1]) for f in fits], 1)
    pmf = np.average([fit.pmf for fit in fits], axis=0, weights=counts[used])
    error = fits[int(counts[used].argmax())].block_error
    return EndDraws(variables, stats, depth[:, order].reshape(-1, len(pmf)), pmf, error)


def join_directions(spec: DepthSpec, parts: Sequence[xr.Dataset]) -> xr.Dataset:
    """Keep what is by list from both directions. Take the rest from each in turn."""
    if len(parts) == 1:
        return parts[0]
    # A model written from scratch has its θ without the dimension of the lists.
    parts = [
        p.assign(theta=p["theta"].expand_dims("list", 2))
        if "theta" in p and "curve" not in p
        else p
        for p in parts
    ]
    both = xr.concat(
        _filled([p.drop_vars("list", errors="ignore") for p in parts]), "direction", join="outer"
    )
    turn = xr.DataArray(spec.turns(both.sizes["draw"]), dims="draw")
    return both.map(
        lambda values: (
            values.isel(list=0).rename(direction="list").transpose("chain", "draw", "list", ...)
            if "list" in values.dims
            else values.isel(direction=turn).transpose("chain", "draw", ...)
        )
    )


def sample_parts(
    spec: DepthSpec,
    parts: Sequence[Sequence[Form]],
    effort: Effort,
    rng: np.random.Generator,
    report: Callable[[float], None] = lambda _: None,
    rough: bool = False,
) -> EndDraws:
    """Sample one end. The order in which two lists were given does not change a draw."""
    if len(parts) == 1:
        return sample_forms(parts[0], effort, rng, report, rough)
    found = {
        i: sample_forms(parts[i], effort, rng, _part(report, n / 2, 0.5), rough)
        for n, i in enumerate(np.argsort(spec.names))
    }
    fits = [found[0], found[1]]
    variables = join_directions(spec, [fit.variables for fit in fits])
    stats = join_directions(spec, [fit.stats for fit in fits])
    stats["diverging"] = fits[0].stats["diverging"] | fits[1].stats["diverging"]
    depth, pmf = np.hstack([fit.depth for fit in fits]), np.vstack([fit.pmf for fit in fits])
    return EndDraws(variables, stats, depth, pmf, max(fit.block_error for fit in fits))


def _part(report: Callable[[float], None], done: float, share: float) -> Callable[[float], None]:
    return lambda own: report(done + share * own)


def _filled(parts: Sequence[xr.Dataset]) -> list[xr.Dataset]:
    """Each part with zeros for the variables that only others have."""
    like = {name: values.isel(draw=0, drop=True) for part in parts for name, values in part.items()}
    return [
        part.assign(
            {
                name: xr.zeros_like(like[name]).expand_dims(draw=part.sizes["draw"], axis=1)
                for name in like.keys() - part.keys()
            }
        )[list(like)]
        for part in parts
    ]


def _interleaved(parts: Sequence[xr.Dataset], order: Ints) -> xr.Dataset:
    bare = _filled([part.drop_vars(["chain", "draw"], errors="ignore") for part in parts])
    joined = xr.concat(bare, "draw").isel(draw=order)
    return joined.assign_coords(chain=np.arange(joined.sizes["chain"]), draw=np.arange(len(order)))
