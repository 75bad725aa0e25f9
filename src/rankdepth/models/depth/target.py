"""A form of the model, compiled for its picks, with its modes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.inference.compiling import Recipe, density_of
from rankdepth.inference.density import Density
from rankdepth.inference.modes import Mode
from rankdepth.models.depth.cliff.likelihood import BY_PICK
from rankdepth.models.depth.model import model_arrays, model_of
from rankdepth.models.depth.picks import Picks

#: The priors that reach a graph as arrays, or not at all.
_NOT_VARIABLES = ("depth", "form")


@dataclass(frozen=True, eq=False)
class Form:
    """One shape and tail of the model, for some picks."""

    name: str
    picks: Picks
    #: The user's `pm.Model`, if it is not the built-in one.
    model: Any = None
    #: Whether it is fitted as it stands. Among rivals, "no agreement" is a form of its own.
    alone: bool = False

    def compiled(self, pooled: Mapping[str, Any] = {}, like: Density | None = None) -> Density:
        """Its density, with a cliff's pooled picks. It shares the code of `like` if it can."""
        picks = self.picks
        arrays = model_arrays(self.picks) | dict(pooled)
        if like is not None and like.fits(arrays):
            return like.with_data(arrays)
        if self.model is not None:
            return density_of(self.model, arrays, BY_PICK)
        priors = {n: prior for n, prior in picks.priors.items() if n not in _NOT_VARIABLES}
        template = replace(picks, template=True)
        options = (picks.shape, picks.strays)
        return density_of(Recipe(model_of, template, options, arrays, picks.coords, priors))

    def labelled(self, draws: xr.Dataset, law: str) -> xr.Dataset:
        """Its variables, with what is needed to read them and without a template's spare ones."""
        picks = self.picks
        if self.model is None and not picks.has_background:
            draws = draws.drop_vars([n for n in draws if str(n).startswith("background")])
        # A variable of the user's may have the name of a part that the model lacks.
        unused = [] if picks.strays else ["stray"]
        if not picks.has_background:
            unused.append("background")
        return draws.assign_attrs(law=law, floor=picks.floor, unused=json.dumps(unused))

    def start(self, density: Density, **more: Any) -> Floats:
        """A point whose curve suits the first picks."""
        level = -np.log(np.median(self.picks.lists[0].low[:10]) + 1)
        return density.point(level=level, slope=-0.5, wiggle_variance=-1.5, stray=-3, **more)


@dataclass(frozen=True, eq=False)
class Target:
    """What sampling and weighing need of a form."""

    form: Form
    density: Density
    #: The major modes, the heaviest first.
    modes: list[Mode]
    #: From points by chain and draw to the labelled variables that `draws_of` reads.
    variables: Callable[[Floats, np.random.Generator], xr.Dataset]
    #: By point, the exact log-likelihood less that of the pooled picks.
    pooling_error: Callable[[Floats], Floats]
