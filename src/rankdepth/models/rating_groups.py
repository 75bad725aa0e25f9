"""Ratings from each group's votes or ballots alone, and how the groups differ."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations
from typing import Any, Literal

import pandas as pd

from rankdepth.classical.elo.fit import elo
from rankdepth.classical.elo.result import Elo
from rankdepth.data.ballots import Ballots
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError, listing
from rankdepth.models.bradley_terry.fit import bradley_terry
from rankdepth.models.plackett_luce.fit import plackett_luce
from rankdepth.models.ratings.strengths import StrengthResult
from rankdepth.models.ratings.two_sets import VotesComparison, compare_sets

#: Up to so many groups, every pair of them is compared.
_MOST_COMPARED = 5
_OF_NUTS = ("pymc_model", "priors", "tune", "target_accept")


def ratings_by_group(
    votes: Comparisons | Ballots,
    *,
    method: Literal["elo", "auto", "nuts", "laplace", "mle"] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Rate the items from each group's votes alone.

    Parameters
    ----------
    votes : Comparisons or Ballots
        Votes that were read with a `group` column.
    method : {"laplace", "nuts", "mle", "auto", "elo"}, optional
        Elo, or how to fit Bradley–Terry or Plackett–Luce. By default it is Laplace's method, or
        "auto" with options that may need NUTS.
    **options
        Those of `elo`, `bradley_terry` or `plackett_luce`.

    Returns
    -------
    DataFrame
        A column of ratings per group. `Rankings.from_ratings` takes it, to ask how deep they agree.

    Examples
    --------
    >>> import rankdepth as rd
    >>> frame = pd.DataFrame({"winner": list("xyyx"), "loser": list("yxxy"), "age": [1, 1, 2, 2]})
    >>> rd.ratings_by_group(rd.Comparisons.from_frame(frame, group="age"), method="elo").shape
    (2, 2)
    """
    return rating_table(fit_groups(votes, method, **options))


def fit_groups(votes: Comparisons | Ballots, method: Any = None, **options: Any) -> dict[Any, Any]:
    """Each group's result, with the arguments of `ratings_by_group`."""
    if method is None:
        method = "auto" if any(options.get(name) for name in _OF_NUTS) else "laplace"
    model: Any = plackett_luce if isinstance(votes, Ballots) else bradley_terry
    analysis: Any = elo if method == "elo" else partial(model, method=method)
    fits = {}
    for name, own in votes.by_group().items():
        try:
            fits[name] = analysis(own, **options)
        except InputError as error:
            raise InputError(f"In the group {listing([name])} alone: {error}") from error
    return fits


def rating_table(fits: Mapping[Any, Any]) -> pd.DataFrame:
    """A column for each group. One that lacks some items is shifted to the others' zero."""
    table = pd.DataFrame({name: fit.ratings for name, fit in fits.items()}).rename_axis("item")
    if table.isna().any(axis=None):
        level = table.mean().mean()
        for _ in range(100):
            table -= table.sub(table.mean(axis=1), axis=0).mean()
        table += level - table.mean(axis=1).mean()
    return _best_first(table)


def elo_tables(fits: Mapping[Any, Elo]) -> dict[str, pd.DataFrame]:
    """Each group's mean Elo from 0 to 1, and its consistency, as surveys report them."""
    scaled = pd.DataFrame({name: fit.scaled for name, fit in fits.items()}).rename_axis("item")
    rows = {
        name: (len(fit.votes.raters), fit.votes.n_votes, fit.consistency, fit.weighted_consistency)
        for name, fit in fits.items()
    }
    columns = ["raters", "votes", "consistency", "weighted_consistency"]
    counts = pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("group")
    counts = counts if counts["raters"].any() else counts.drop(columns="raters")
    return {"groups_scaled_elo": _best_first(scaled), "groups_consistency": counts}


def compare_groups(
    fits: Mapping[Any, StrengthResult], **options: Any
) -> tuple[VotesComparison | None, dict[str, pd.DataFrame]]:
    """Of a few groups: the two that most surely disagree, and a table if there are more pairs."""
    pairs, sizes = {}, pd.Series({name: fit.votes.n_votes for name, fit in fits.items()})
    compared = list(fits if len(fits) <= _MOST_COMPARED else sizes.index[sizes > sizes.max() / 20])
    for names in combinations(compared, 2) if len(compared) <= _MOST_COMPARED else ():
        first, second = (fits[name] for name in names)
        if len(first._items[first._contenders].intersection(second._items[second._contenders])) > 1:
            pairs[names] = compare_sets(first, second, names=names, **options)
    least = min(pairs.values(), key=lambda both: (both.tau_interval()[1], both.tau), default=None)
    if least is None or len(pairs) == 1:
        return least, {}
    rows = [(*names, x.tau, *x.tau_interval(), len(x.moved)) for names, x in pairs.items()]
    table = pd.DataFrame(rows, columns=["first", "second", "tau", "low", "high", "moved"])
    return least._with_settings(least_of=len(pairs)), {"groups_agreement": table}


def _best_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[table.mean(axis=1).sort_values(ascending=False, kind="stable").index]
