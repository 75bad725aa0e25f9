"""What a fit of votes and one of ballots have in common: their options and their draws."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import xarray as xr

from rankdepth.errors import InputError, check_choice
from rankdepth.findings import Finding
from rankdepth.inference.density import Effort
from rankdepth.inference.fit import plan_efforts
from rankdepth.models.ratings.newton import Draws, usual_draws
from rankdepth.models.ratings.structure import CLUSTERS
from rankdepth.models.ratings.terms import Terms

Method: TypeAlias = Literal["auto", "nuts", "laplace", "mle"]


class Sampling(NamedTuple):
    """The options that set a fit's effort."""

    draws: int | None
    tune: int | None
    chains: int
    target_accept: float | None
    seed: int
    progressbar: bool

    def method(self, asked: Method, built_in: bool) -> Method:
        """The method as far as the options settle it. "auto" is left for the data to settle."""
        check_choice("method", asked, ("auto", "nuts", "laplace", "mle"))
        if asked in ("laplace", "mle") and not built_in:
            raise InputError(
                f"{asked!r} fits only the built-in model, with the default families of its priors. "
                'For a pymc_model or another family, use "nuts".'
            )
        tuned = self.tune is not None or self.target_accept is not None
        return "nuts" if asked == "auto" and (tuned or not built_in) else asked

    def efforts(self, terms: Terms) -> list[Effort]:
        """The attempts of NUTS."""
        return plan_efforts(self.draws, self.tune, self.chains, self.target_accept, terms.size)

    def count(self, terms: Terms) -> int:
        """The number of draws from a normal approximation, which has no tuning steps to keep."""
        draws = usual_draws(terms, self.chains) if self.draws is None else self.draws
        return self.chains * plan_efforts(draws, 20, self.chains, None, terms.size)[0].draws


class Fitted(NamedTuple):
    """What one method gives a result."""

    groups: dict[str, xr.Dataset]
    estimate: xr.Dataset
    records: dict[str, Any]
    findings: list[Finding]
    #: The user's model, if it was theirs.
    model: Any = None


def named_draws(draws: Draws, dims: tuple[str, ...]) -> xr.Dataset:
    """The scales and the tastes, which votes and ballots name alike."""
    data = xr.Dataset({name: (dims, values) for name, values in draws.scales.items()})
    for by in CLUSTERS:
        if (tastes := draws.effects.get(f"{by}_taste")) is not None:
            data[f"{by}_taste"] = (*dims, f"{by}_cell"), tastes.astype(np.float32)
    return data


def in_chains(draws: xr.Dataset, chains: int) -> xr.Dataset:
    """Independent draws along "draw", dealt into chains."""
    return xr.Dataset(
        {
            name: (("chain", *own.dims), own.values.reshape(chains, -1, *own.shape[1:]))
            for name, own in draws.items()
        },
        draws.coords,
    )
