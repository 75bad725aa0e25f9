"""The model average: sample each form by itself, and then take its share of the draws from it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from rankdepth.arrays import Ints
from rankdepth.inference.density import Effort
from rankdepth.inference.diagnostics import Diagnostics, diagnose, worst_of
from rankdepth.inference.fit import Run, until_trusted
from rankdepth.models.depth.forms import NEGLIGIBLE, Form, weights
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.spec import DepthSpec

#: In importance sampling, a minor form gets the effort of one with this share of the posterior.
_LEAST_SHARE = 0.25


class Chains(NamedTuple):
    """One form's own chains, and their checks."""

    form: Form
    share: float
    draws: EndDraws
    diagnostics: Diagnostics
    record: dict[str, Any]

    @property
    def r_hat_of_depth(self) -> float:
        """For where the head ends, which is all that a short fit is asked. With no head it is 1."""
        depth = self.draws.depth * (self.form.p_headless < 0.5)
        shaped = depth.reshape(self.diagnostics.chains, self.diagnostics.draws, -1)
        draws = xr.Dataset({"k": (("chain", "draw", "list"), shaped)})
        return diagnose(draws, self.draws.stats).r_hat or 1.0


def sample_parts(
    spec: DepthSpec, parts: Sequence[Sequence[Form]], run: Run, rough: bool = False
) -> list[list[Chains]]:
    """By direction, the forms that matter. The order of two lists does not change a draw."""
    order = np.argsort(spec.names).tolist() if parts[1:] else [0]
    found = {i: _sample_forms(parts[i], run, rough, len(parts)) for i in order}
    return [found[i] for i in range(len(parts))]


def _sample_forms(choices: Sequence[Form], run: Run, rough: bool, n_parts: int) -> list[Chains]:
    shares = weights(choices)
    shares = shares * (shares >= NEGLIGIBLE)

    def sample(form: Form, share: float) -> Chains:
        fits: list[EndDraws] = []

        def attempt(
            effort: Effort, rng: np.random.Generator, report: Callable[[float], None]
        ) -> tuple[xr.Dataset, xr.Dataset]:
            if effort.importance:
                effort = replace(effort, importance=max(share / n_parts, _LEAST_SHARE))
            fits.append(fit := form.sample(effort, rng, report, rough, choices))
            depth = fit.depth.reshape(effort.chains, effort.draws, -1)
            return fit.variables.assign(k=(("chain", "draw", "of_list"), depth)), fit.stats

        found = until_trusted(attempt, run, "depth model")
        return Chains(form, share, fits[-1], found.diagnostics, found.records["diagnostics"])

    return [sample(choices[i], shares[i] / shares.sum()) for i in np.flatnonzero(shares).tolist()]


def common_length(every: Sequence[Chains]) -> int:
    """The draws in each chain of an average, if no draw is to be used twice."""
    lengths = [each.diagnostics.draws for each in every]
    return min(
        max(lengths), *(int(n / e.share + 1e-6) for n, e in zip(lengths, every, strict=True))
    )


def checks(ends: Sequence[str], sampled: Sequence[Sequence[Sequence[Chains]]]) -> dict[str, Any]:
    """What a result records: the worst figures of any form's chains, and a row for each form."""
    every = [(end, c) for end, own in zip(ends, sampled, strict=True) for p in own for c in p]
    rows = [
        {"end": end, "lists": c.form.spec.names, "form": c.form.name, "weight": c.share}
        | {name: c.record[name] for name in ("draws", "r_hat", "ess", "divergences", "converged")}
        for end, c in every
    ]
    chains = [c for _, c in every]
    return (
        max(chains, key=lambda c: c.share).record
        | worst_of([c.diagnostics for c in chains]).to_dict()
        | {"draws": common_length(chains), "forms": rows}
        | {"block_error": max(c.draws.block_error for c in chains)}
    )


def average(
    spec: DepthSpec, parts: Sequence[Sequence[Chains]], length: int, rng: np.random.Generator
) -> EndDraws:
    """One end's posterior. A variable that a form lacks is 0 in its draws."""
    if len(parts) == 1:
        return _average(parts[0], length, rng)
    found = {i: _average(parts[i], length, rng) for i in np.argsort(spec.names)}
    fits = [found[0], found[1]]
    variables = join_directions(spec, [fit.variables for fit in fits])
    stats = join_directions(spec, [fit.stats for fit in fits])
    stats["diverging"] = fits[0].stats["diverging"] | fits[1].stats["diverging"]
    depth, pmf = np.hstack([fit.depth for fit in fits]), np.vstack([fit.pmf for fit in fits])
    return EndDraws(variables, stats, depth, pmf, max(fit.block_error for fit in fits))


def _average(forms: Sequence[Chains], length: int, rng: np.random.Generator) -> EndDraws:
    shares = np.array([each.share for each in forms])
    counts = np.diff(np.round(length * shares.cumsum()), prepend=0).astype(int)
    fits = [each.form.with_headless(each.draws, rng) for each in forms]
    lengths = np.array([each.diagnostics.draws for each in forms])
    # The forms are interleaved at random, and each gives evenly spaced draws in their order.
    order = np.empty(length, np.int64)
    order[np.argsort(rng.permutation(np.repeat(range(len(forms)), counts)), kind="stable")] = (
        np.concatenate([
            first + np.arange(count) * n // max(count, 1)
            for first, n, count in zip(lengths.cumsum() - lengths, lengths, counts, strict=True)
        ])
    )  # fmt: skip
    chains, n_lists = forms[0].diagnostics.chains, len(fits[0].pmf)
    depth = np.concatenate([fit.depth.reshape(chains, -1, n_lists) for fit in fits], axis=1)
    return EndDraws(
        _interleaved([fit.variables for fit in fits], order),
        _interleaved([fit.stats for fit in fits], order),
        depth[:, order].reshape(-1, n_lists),
        np.average([fit.pmf for fit in fits], axis=0, weights=shares),
        fits[int(shares.argmax())].block_error,
    )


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
