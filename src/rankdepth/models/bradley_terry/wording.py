"""A Bradley–Terry fit in words."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rankdepth.display.text import paragraph
from rankdepth.errors import counted, listing
from rankdepth.findings import Caveat, Finding, use
from rankdepth.models.bradley_terry.controls import term_sizes
from rankdepth.models.ratings.predictors import EXTRA_MEMBER, ORDER_EFFECT
from rankdepth.models.ratings.wording import fitted_by, leader, rivals, sized, taste_sizes

if TYPE_CHECKING:
    from rankdepth.models.bradley_terry.result import BradleyTerry

_MOST_TERMS = 6
_TERMS = {ORDER_EFFECT: "Coming first, or at home,", EXTRA_MEMBER: "A further, average member"}


def answer(fit: "BradleyTerry") -> str:
    """Who leads, and the size of each effect that was asked for."""
    sentences = [_date(fit) + leader(fit)]
    for name, row in term_sizes(fit).head(_MOST_TERMS).iterrows():
        what = _TERMS.get(str(name), f"A lead of {row['difference']:,g} in {listing([name])}")
        sentences.append(f"{what} is worth {sized(row, 'points')}.")
    if fit.settings["rater_effects"]:
        meanings = {False: "look careless or contrary", True: "have a steady taste of their own"}
        for steady, own in fit.rater_table().query("flag != ''").groupby("steady"):
            sentences.append(f"These raters {meanings[steady]}: {listing(own.index)}.")
    return fit._with_verdicts(paragraph(*sentences))


def details(fit: "BradleyTerry") -> str:
    """The leader's rivals, the sizes of drift and tastes, and what the effects change."""
    drift = _drift_sizes(fit) if fit.settings.get("drift") else ""
    moved = _moved(fit.without_controls()) if fit._controlled else ""
    return paragraph(rivals(fit), drift, taste_sizes(fit), moved)


def _moved(table: pd.DataFrame) -> str:
    """The ranks that controlling changes by more than noise, the greatest moves first."""
    moved = table[table["moved"]]
    if moved.empty:
        return "Allowing for the effects changes no rank by more than noise."
    size = np.abs(np.log(moved["rank"] / moved["rank_without"]))
    greatest = moved.loc[size.sort_values(ascending=False, kind="stable").index[:3]]
    most = (
        f"{listing([item])} from {before:,} to {after:,}"
        for item, before, after in greatest[["rank_without", "rank"]].itertuples()
    )
    named = ", ".join([*most, "and others"] if len(moved) > 3 else most)
    return f"Allowing for the effects changes {counted(len(moved), 'rank')}: {named}."


def _date(fit: "BradleyTerry") -> str:
    """With drift, the words that say when the ratings hold."""
    if not fit.settings.get("drift"):
        return ""
    last = fit.votes.times("").max()
    at = fit.settings.get("at", last)
    (when,) = fit.votes.time_labels(np.array([at]))
    shown = f"{when:%Y-%m-%d}" if isinstance(when, pd.Timestamp) else f"{when:g}"
    return f"Forecast for {shown}: " if at > last else f"At {shown}: "


def _drift_sizes(fit: "BradleyTerry") -> str:
    effects, times = fit.effects(), fit.votes.times("")
    dates, span = isinstance(fit.votes.time_labels(times[:1])[0], pd.Timestamp), np.ptp(times)
    yearly = dates and span > 730
    elapsed = 365.25 / span if yearly else 1
    memory = effects["estimate"].get("memory", 1e12)
    change = effects.loc["drift"] * np.sqrt(-memory * np.expm1(-elapsed / memory)) * fit._points
    period = "a year" if yearly else "the whole period"
    said = [f"In {period} a rating typically moves by {sized(change, 'points')}."]
    if "memory" in effects.index:
        unit, word = (365.25, "years") if yearly else (1, "days" if dates else "units of time")
        half = effects.loc["memory"] * np.log(2) * span / unit
        said.append(f"Half of a change is gone after {sized(half, word)}.")
    if "at" not in fit.settings:
        said.append("For a forecast, name a later date with --at (fit.at(date)).")
    return paragraph(*said)


def caveats(fit: "BradleyTerry") -> list[Finding]:
    """Where the votes depart from the model."""
    votes, estimate, settings = fit.votes, fit.group("estimate"), fit.settings
    modelled = [*settings.get("varies_by", ()), *(["time"] if settings.get("drift") else [])]
    caveats = [_unmodelled(fit, n, x) for n, x in fit.dependence.items() if n not in modelled]
    if fit._fitted_tastes and not {"points_within", "rater_points", "group_points"} & set(estimate):
        caveats.append(
            Caveat.EARLIER_SCALE(
                "An earlier release saved these ratings, whose gaps are those within one rater or "
                "group. The population's are narrower."
            )
        )
    if "tie" in estimate and "points" not in estimate:
        wide = f"{1 + float(estimate['tie']) / 2:.2f} times as wide as Elo's"
        caveats.append(Caveat.EARLIER_SCALE(f"An earlier release saved these ratings, {wide}."))
    won = votes.total_scores()
    members, signs = votes.lineups
    own = np.where(signs > 0, won[:, None], (votes.row_votes - won)[:, None]) * (signs != 0)
    points = np.bincount(members.ravel(), own.ravel())
    one_sided = votes.items[(points == 0) | (points == votes.votes_by_item)]
    if settings["method"] == "laplace" and len(one_sided) and not modelled:
        caveats.append(
            Caveat.ONE_SIDED_ITEMS(
                f"Laplace's intervals are too narrow for {listing(one_sided)}, which never lost or "
                "never won. NUTS gets them right."
            )
        )
    return caveats


def _unmodelled(fit: "BradleyTerry", name: str, factor: float) -> Finding:
    code, remedy = Caveat.UNMODELLED_TASTES, use("To allow for that", varies_by=name)
    said = (
        f"Votes that share a {name} are not independent, which makes these intervals about "
        f"{factor:.1f} times too narrow."
    )
    if name == "time":
        code, remedy = Caveat.UNMODELLED_DRIFT, use("To follow them", drift=True)
        said = "Strengths change over time, and these are their averages."
    if fit.has_own_model:
        how = f"Add that to your model, as rd.blocks.contests does with {remedy.keywords}."
        return code(f"{said} {how}", by=name, factor=factor)
    if fit.settings["method"] == "mle":
        remedy = use(remedy.when, fit="laplace", **remedy.options)
    return code(said, remedy, by=name, factor=factor)


def methods(fit: "BradleyTerry") -> str:
    """The built-in model, for a paper."""
    settings, posterior = fit.settings, fit.group("posterior")
    votes, tastes = fit.votes, fit._fitted_tastes
    process = "an Ornstein–Uhlenbeck process" if "lasting" in posterior else "a random walk"
    parts = {
        "a team's strength as the sum of its members'": votes.has_teams,
        "Davidson's (1970) ties": "tie" in posterior,
        "an order effect": settings["order_effect"],
        "an ordered logistic likelihood for the grades": "cut_step" in posterior
        and not settings.get("margin"),
        "an ordered likelihood for the margin, given the result": settings.get("margin"),
        "shares of a win as outcomes, weighted by their dispersion": "share" in votes.details,
        "covariates": "coefficient" in posterior,
        "a hierarchical discrimination for each rater": settings["rater_effects"],
        "ties as half wins": settings.get("ties") == "half",
        f"{process} in time for each item": settings.get("drift"),
        f"normal effects on each item for each {' and each '.join(tastes)}": tastes,
    }
    said = ", ".join(part for part, holds in parts.items() if holds)
    model = "Strengths were estimated in a Bradley–Terry (1952) model"
    return fitted_by(fit, f"{model} with {said}" if said else model)
