"""What a fit says of its contests: the worth of each term, the ranks it moves, and the grades."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rankdepth.models.bradley_terry.laplace import posterior_peak
from rankdepth.models.bradley_terry.spec import Options, pairwise_spec
from rankdepth.models.ratings.links import Grades
from rankdepth.models.ratings.predictors import EXTRA_MEMBER, ORDER_EFFECT
from rankdepth.models.ratings.terms import STRENGTH
from rankdepth.ranks import ranks_among

if TYPE_CHECKING:
    from rankdepth.models.bradley_terry.result import BradleyTerry


def term_sizes(fit: "BradleyTerry") -> pd.DataFrame:
    """By term, in rating points: the worth of a typical `difference` in it, with a 90% interval."""
    votes = fit.votes
    effects = fit.effects()
    typical = {name: 1.0 for name in (ORDER_EFFECT, EXTRA_MEMBER) if name in effects.index}
    for name in effects.index.intersection(fit.settings["covariates"], sort=False):
        squares = np.average(votes.covariates[name] ** 2, weights=votes.row_votes)
        typical[name] = float(f"{np.sqrt(squares):.2g}")
    if "constant_data" in fit.data.children and "item_covariates" in fit.group("constant_data"):
        for name, own in fit.group("constant_data")["item_covariates"].to_pandas().items():
            typical[str(name)] = float(f"{np.ptp(own) if own.nunique() == 2 else own.std():.2g}")
    sizes = pd.Series(typical, dtype=float)
    table = effects.loc[sizes.index, ["estimate", "low", "high"]].mul(sizes * fit._points, axis=0)
    return table.assign(difference=sizes).rename_axis("effect")


def without_controls(fit: "BradleyTerry") -> pd.DataFrame:
    """Each item's rating and rank, beside those that it would have without the contests' terms.

    The shift is that between two plain fits by Laplace's method, so it has no sampling noise. An
    item has `moved` if the rank that it would have lies outside its 90% interval.
    """
    settings = fit.settings
    options = Options(settings["order_effect"], False, settings["covariates"], tie_model="half")
    controlled, plain = (
        posterior_peak(pairwise_spec(fit.votes, own, fit._normal_priors)).centre.effects[STRENGTH]
        for own in (options, replace(options, order_effect=False, covariates=[]))
    )
    summary = fit.summary()
    table = summary[["rating", "rank"]].loc[fit._items]
    # Those fits are on Elo's scale, up to what tastes and ties do to it.
    factor = min(table["rating"].std() / max(controlled.std(ddof=1), 1e-9), 2 * fit._points)
    table["rating_without"] = table["rating"] + (plain - controlled) * factor
    table["rank_without"] = ranks_among(table["rating_without"].to_numpy(), fit._contenders)
    table = table.loc[summary.index]
    usual = table["rank_without"].between(summary["rank_low"], summary["rank_high"])
    placed = table.index.isin(fit._items[fit._contenders])
    return table.assign(moved=~usual & (table["rank_without"] != table["rank"]) & placed)


def grade_shares(fit: "BradleyTerry", grades: Grades) -> pd.DataFrame:
    """By grade for the side that rates higher, its observed and its expected share of the votes."""
    votes = fit.votes
    ahead = votes.lineups.lead(fit.group("estimate")["strength"].values) >= 0
    places = grades.places(np.where(ahead, 1, -1) * grades.sizes(votes))
    chances = fit._chances(votes, draws=20)
    shares = {
        "observed": np.bincount(places, votes.row_votes, len(grades.values)),
        "expected": votes.row_votes @ np.where(ahead[:, None], chances, chances[:, grades.mirror]),
    }
    return pd.DataFrame(shares, grades.values) / votes.row_votes.sum()
