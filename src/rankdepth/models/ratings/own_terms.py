"""Whether a user's model has terms of its own, which a prediction from the strengths would miss."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError, listing
from rankdepth.models.ratings.links import Link


def beyond_strengths(model: Any, known: tuple[str, ...] = ()) -> bool:
    """Whether a free variable reaches the data that neither `strength` nor the `known` have."""
    from pytensor.graph.traversal import ancestors

    free = set(model.free_RVs)
    named = [model[name] for name in ("strength", *known) if name in model.named_vars]
    used = free.intersection(ancestors([*model.observed_RVs, *model.potentials]))
    return bool(used - set(ancestors(named)))


def pair_chances(
    votes: Comparisons, link: Link, contest: Ints, swapped: Bools, chances: Floats
) -> xr.Dataset | None:
    """The model's own chances for each pair that met, both ways round.

    There are none if a pair has several contests, which may then differ in any way.
    """
    rows = np.unique(contest, return_index=True)[1]
    a, b = np.where(swapped, [votes.teams.b, votes.teams.a], [votes.teams.a, votes.teams.b])[
        :, rows
    ]
    first, second = np.append(a, b), np.append(b, a)
    if votes.has_teams or not pd.MultiIndex.from_arrays([first, second]).is_unique:
        return None
    both = np.vstack([chances, chances[:, link.mirror]])
    return xr.Dataset(
        {"a": ("pair", first), "b": ("pair", second), "p": (("pair", "outcome"), both)}
    )


def look_up(pairs: xr.Dataset | None, fixtures: Comparisons) -> Floats:
    """The chances of these fixtures among `pair_chances`, or a refusal."""
    why = "Your model has a term of its own, which a prediction from its strengths would leave out."
    instead = "Work the prediction out from the posterior, in fit.data."
    if pairs is None or fixtures.has_teams:
        raise InputError(f"{why} {instead}")
    met = pd.MultiIndex.from_arrays([pairs["a"].values, pairs["b"].values])
    found = met.get_indexer(pd.MultiIndex.from_arrays([fixtures.a, fixtures.b]))
    if (found < 0).any():
        sides = fixtures.items[fixtures.lineups.members[found.argmin()]]
        raise InputError(
            f"{why} It is known for pairs that met, and {listing(sides)} did not. {instead}"
        )
    return np.asarray(pairs["p"].values[found])
