"""Ratings from each group's votes or ballots alone."""

from functools import partial
from typing import Any, Literal

import pandas as pd

from rankdepth.classical.elo.fit import elo
from rankdepth.data.ballots import Ballots
from rankdepth.data.comparisons import Comparisons
from rankdepth.models.bradley_terry.fit import bradley_terry
from rankdepth.models.plackett_luce.fit import plackett_luce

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
    if method is None:
        method = "auto" if any(options.get(name) for name in _OF_NUTS) else "laplace"
    model: Any = plackett_luce if isinstance(votes, Ballots) else bradley_terry
    analysis: Any = elo if method == "elo" else partial(model, method=method)
    ratings = {name: analysis(own, **options).ratings for name, own in votes.by_group().items()}
    table = pd.DataFrame(ratings).rename_axis("item")
    return table.loc[table.mean(axis=1).sort_values(ascending=False, kind="stable").index]
