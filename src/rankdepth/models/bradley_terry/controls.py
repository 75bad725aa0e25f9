"""What a fit says of its contests: the worth of each term, the ranks it moves, and the grades."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rankdepth.inference.priors import as_tables
from rankdepth.models.bradley_terry.approximate import peak_strengths
from rankdepth.models.bradley_terry.ordered import Grades
from rankdepth.models.bradley_terry.refit import refit_priors
from rankdepth.models.bradley_terry.spec import ORDER_EFFECT, contest_terms, pairwise_spec
from rankdepth.models.ratings.scale import TASTES

if TYPE_CHECKING:
    from rankdepth.models.bradley_terry.result import BradleyTerry


def term_sizes(fit: "BradleyTerry") -> pd.DataFrame:
    """By term, in rating points: the worth of a typical `difference` in it, with a 90% interval."""
    votes, effects = fit.votes, fit.effects()
    terms, weight = (
        contest_terms(votes, False, fit.settings["covariates"]),
        votes.counts.sum(axis=1),
    )
    typical = {ORDER_EFFECT: 1.0} if ORDER_EFFECT in effects.index else {}
    for name in terms.columns.intersection(effects.index):
        typical[name] = float(f"{np.sqrt(np.average(terms[name] ** 2, weights=weight)):.2g}")
    if "constant_data" in fit.data.children and "item_covariates" in fit.group("constant_data"):
        for name, own in fit.group("constant_data")["item_covariates"].to_pandas().items():
            typical[str(name)] = float(f"{np.ptp(own) if own.nunique() == 2 else own.std():.2g}")
    sizes = pd.Series(typical, dtype=float)
    table = effects.loc[sizes.index, ["estimate", "low", "high"]].mul(sizes * fit._points, axis=0)
    return table.assign(difference=sizes).rename_axis("effect")


def without_controls(fit: "BradleyTerry") -> pd.DataFrame:
    """Each item's rating and rank, beside those that it would have without the contests' terms.

    The shift is that between two plain fits by Laplace's method, so it has no sampling noise.
    """
    settings, priors = fit.settings, as_tables(refit_priors(fit))
    peaks = [
        peak_strengths(
            pairwise_spec(fit.votes, order, False, names, None, priors, False, ties="half")
        )
        for order, names in ((settings["order_effect"], settings["covariates"]), (False, []))
    ]
    table = fit.summary()[["rating", "rank"]]
    controlled, plain = (pd.Series(peak, fit._items) for peak in peaks)
    # Those fits are on Elo's scale, up to what tastes and ties do to it.
    factor = table["rating"].std() / max(controlled.std(), 1e-9)
    table["rating_without"] = table["rating"] + (plain - controlled) * min(factor, 2 * fit._points)
    table["rank_without"] = table["rating_without"].rank(method="min", ascending=False).astype(int)
    return table


def grade_shares(fit: "BradleyTerry", grades: Grades) -> pd.DataFrame:
    """By grade for the side that rates higher, its observed and its expected share of the votes."""
    votes, estimate, settings = fit.votes, fit.group("estimate"), fit.settings
    gap = estimate["strength"].values[votes.a] - estimate["strength"].values[votes.b]
    side, weight, sizes = np.where(gap < 0, -1, 1), votes.counts.sum(axis=1), fit.effects()
    for name, term in contest_terms(
        votes, settings["order_effect"], settings["covariates"]
    ).items():
        gap += sizes["estimate"].get(name, 0) * term.to_numpy()
    spread = np.sqrt(2 * sum(float(estimate.get(name, 0)) ** 2 for name in TASTES))
    gap += np.random.default_rng(0).normal(0, spread, len(gap))
    places = grades.places(side * votes.details["grade"].to_numpy())
    shares = {
        "observed": np.bincount(places, weight, len(grades.values)),
        "expected": weight @ grades.chances(side * gap, estimate["cut_step"].values),
    }
    return pd.DataFrame(shares, grades.values) / weight.sum()
