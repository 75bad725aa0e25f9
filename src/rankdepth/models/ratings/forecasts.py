"""What a fit of strengths says of contests to come: one at a time, or a table of fixtures."""

import os
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.files.tables import FileOptions, Table, frame_table, read_table
from rankdepth.data.fixtures import contests_of, read_fixtures
from rankdepth.data.lineups import in_order
from rankdepth.errors import (
    InputError,
    check_flag,
    counted,
    listing,
    warn,
)
from rankdepth.findings import Warn, announce
from rankdepth.inference.arguments import padded
from rankdepth.inference.draws import pooled
from rankdepth.models.ratings.links import Grades, Link, link_of_fit
from rankdepth.models.ratings.own_terms import look_up
from rankdepth.models.ratings.prediction import Predictor
from rankdepth.models.ratings.varying import Paths
from rankdepth.results.votes import VotesResult

#: The scales of drift and of tastes.
LEARNED = ("drift", "memory", "rater_taste_sd", "group_taste_sd")
_OUTCOMES = ["win", "loss", "tie"]


class Forecasting(VotesResult):
    """A result whose posterior predicts."""

    def predict(self, a: Any, b: Any, *, neutral: bool = True) -> pd.Series:
        """The probabilities that `a` wins, loses and ties against `b`, for an average rater.

        A tuple is a team. After graded votes they are of each grade, above 0 for `a`. Covariates of
        the contest are 0. With `neutral=False`, `a` has the order effect.
        """
        chances = self._chances(self._fixture(a, b, neutral))[0]
        link = self._link
        if "grade" in self.group("input") and isinstance(link, Grades):
            return pd.Series(chances, pd.Index(link.labels, name="grade"))
        return pd.Series(chances @ link.sides, _OUTCOMES)

    def win_probability(self, a: Any, b: Any, *, neutral: bool = True) -> float:
        """The probability that `a` wins its next contest with `b` outright."""
        return float(self._chances(self._fixture(a, b, neutral))[0] @ self._link.sides[:, 0])

    def forecast(self, fixtures: Any, **reading: Unpack[FileOptions]) -> pd.DataFrame:
        """The fixtures, with the columns `win`, `loss` and `tie` for their first side.

        They are a frame or a file like that of the votes, less the outcome. Side a has any order
        effect unless a column says `neutral`, and a fit with drift uses any dates. A covariate
        with no column is 0. An item that had no votes is like the earlier newcomers, if dated votes
        have enough of those, and otherwise has the prior. `reading` is as for `read_rankings`.
        """
        given = isinstance(fixtures, str | os.PathLike)
        if reading and not given:
            raise InputError(f"A DataFrame takes no {listing(reading)}, which is for a file.")
        known = [name for names in self.votes.columns.values() for name in names]
        return self._forecast(
            read_table(fixtures, known, reading) if given else frame_table(fixtures)
        )

    def _fixture(self, a: Any, b: Any, neutral: bool) -> Comparisons:
        sides = [self._places(x if isinstance(x, tuple | list) else [x]) for x in (a, b)]
        for own, side in zip(sides, (a, b), strict=True):
            if not 0 < len(own) == len(set(own)):
                raise InputError(f"A team has one or more members, each once; got {side!r}.")
        width = max(map(len, sides))
        teams = in_order(np.array([[padded(own, width, fill=-1)] for own in sides]))
        details = pd.DataFrame({"neutral": [check_flag("neutral", neutral)]})
        covariates = dict.fromkeys(self.settings.get("covariates", ()), 0.0)
        first, second = teams if width > 1 else teams[..., 0]
        return contests_of(self._items, first, second, details, covariates)

    def _forecast(self, table: Table) -> pd.DataFrame:
        fixtures = read_fixtures(table, self.votes)
        if len(new := fixtures.items[len(self._items) :]):
            said = f"{counted(len(new), 'item')} of the fixtures had no votes: {listing(new)}."
            if len(new) == len(np.unique(fixtures.lineups.members)):
                raise InputError(f"{said} The votes have {listing(self._items)}.")
            announce([Warn.NEW_ITEMS(f"{said} Their strengths are only guessed.")])
        chances = self._chances(fixtures) @ self._link.sides
        frame = table.frame.assign(**dict(zip(_OUTCOMES, chances.T, strict=True)))
        frame.attrs["notes"] = list(fixtures.notes)
        return frame

    def _chances(self, fixtures: Comparisons, draws: int | None = None) -> Floats:
        """By fixture, the chances of the link's outcomes: from so many draws, or from all."""
        if self._record("own_terms", False):
            known = "pair_chances" in self._tree.children
            return look_up(self.group("pair_chances") if known else None, fixtures)
        if not self._record("known_link", True):
            warn(
                ["This takes your model's link to be logistic. rd.blocks.observe_votes records it."]
            )
        predictor = self._predictor if draws is None else self._predictor_of(draws)
        if len(fixtures.items) > len(self._items):
            predictor = predictor.with_newcomers(self.votes, self._times_of(self.votes))
        return predictor.chances(fixtures, self._times_of(fixtures))

    def _times_of(self, contests: Comparisons) -> Floats:
        """By contest, its time on the paths. An undated one is at the fit's date."""
        if not self._paths:
            return np.zeros(len(contests.a))
        now = np.full(len(contests.a), self.settings.get("at", self.votes.times("").max()))
        return np.asarray(self._unit_times(contests.times("") if contests.dated else now))

    def _unit_times(self, times: Floats | float) -> Any:
        known = self.votes.times("A date")
        return (times - known.min()) / (np.ptp(known) or 1)

    @cached_property
    def _predictor(self) -> Predictor:
        return self._predictor_of(len(self._draws))

    def _predictor_of(self, count: int) -> Predictor:
        draws = self._with_scales.isel(draw=slice(None, None, max(len(self._draws) // count, 1)))
        paths = self._paths and Paths(draws, *map(self.group, ("estimate", "constant_data")))
        return Predictor.of(draws, self._link, paths, self.settings.get("covariates", []))

    @cached_property
    def _link(self) -> Link:
        return link_of_fit(self.group("estimate"), lambda: self.votes)

    @cached_property
    def _paths(self) -> Paths | None:
        groups = map(self.group, ("posterior", "estimate", "constant_data"))
        return Paths(*groups) if self.settings.get("drift") else None

    @cached_property
    def _with_scales(self) -> xr.Dataset:
        """The posterior. A scale that a file has only as an estimate is that in every draw."""
        posterior, estimate = self.group("posterior"), self.group("estimate")
        zero = 0 * posterior["strength"].isel(item=0, drop=True)
        names = [
            n for n in ("scale", "rater_spread", *LEARNED) if n in estimate and n not in posterior
        ]
        return posterior.assign({name: zero + estimate[name] for name in names})

    @cached_property
    def _draws(self) -> Floats:
        return pooled(self.group("posterior")["strength"])
