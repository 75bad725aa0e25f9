"""The sentences that a fit of votes and one of ballots share."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rankdepth.display.text import paragraph, show_share
from rankdepth.errors import counted, listing

if TYPE_CHECKING:
    from rankdepth.models.ratings.strengths import StrengthResult

#: An item with this much of the chance of being best is a rival of the leader.
_RIVAL = 0.05
_NOTABLE_ERROR = 0.02
_TASTES = {"rater": "raters' tastes", "group": "votes that share a group"}


def leader(fit: "StrengthResult") -> str:
    """Who is best of the contenders, how sure that is, and what the fit allows for."""
    table, n_items = fit.summary(), int(fit._contenders.sum())
    if table["p_best"].max() < 1.2 / n_items:
        return paragraph(f"None of the {n_items:,} items stands out as best.", _allowed_for(fit))
    ratings, first = table["rating"].head(n_items), table.iloc[0]
    tied = ratings.index[np.isclose(ratings, ratings.iloc[0], rtol=0, atol=1e-3)]
    among = f"the {n_items:,} items" if fit._contenders.all() else f"{n_items:,} items"
    chance = _chance(table["p_best"].head(len(tied)).sum(), len(fit._draws))
    if len(tied) > 1:
        said = (
            f"{listing(sorted(tied, key=str), 4)} tie for the highest rating of {among}. The "
            f"probability that one of them is truly best is {chance}."
        )
    else:
        low, high = (int(first[name]) for name in ("rank_low", "rank_high"))
        ranks = f" (90% interval of its rank: {low:,} to {high:,})" if high > 1 else ""
        said = (
            f"{listing(tied)} has the highest rating of {among}, and its probability of truly "
            f"being best is {chance}{ranks}."
        )
    return paragraph(said, _allowed_for(fit), _left_out(fit))


def rivals(fit: "StrengthResult") -> str:
    """The other items with a fair chance of being best."""
    table = fit.summary()
    first, rest = table.iloc[0], table.iloc[1:].sort_values("p_best", ascending=False)
    # An item with far fewer votes than the leader has its chance from what is not known of it.
    close = rest.index[(rest["p_best"] >= _RIVAL) & (rest["votes"] >= first["votes"] / 20)]
    if close.empty or table["p_best"].max() < 1.2 / fit._contenders.sum():
        return ""
    return f"The best could also be {listing(close, 4)}."


def taste_sizes(fit: "StrengthResult") -> str:
    """How large the tastes are, or how the fit allows for them without estimating them."""
    sentences = []
    if marginal := fit.settings.get("marginal"):
        whom = " and ".join(f"{name}s" for name in marginal)
        sentences.append(f"The intervals allow for tastes by reweighting whole {whom}.")
    for name in fit._fitted_tastes:
        size = sized(fit.effects().loc[f"{name}_taste_sd"] * fit._points_within(name), "points")
        sentences.append(f"In a typical {name}'s votes, an item departs from its rating by {size}.")
    return paragraph(*sentences)


def _chance(share: float, draws: int) -> str:
    """A share of the draws. That of a large fit's few draws comes with its Monte Carlo error."""
    error = np.sqrt(share * (1 - share) / draws)
    return f"{show_share(share)} ± {error:.0%}" if error >= _NOTABLE_ERROR else show_share(share)


def _allowed_for(fit: "StrengthResult") -> str:
    terms = ["change over time"] if fit.settings.get("drift") else []
    terms += [words for name, words in _TASTES.items() if name in fit.settings.get("varies_by", ())]
    return f"That allows for {', and for '.join(terms)}." if terms else ""


def _left_out(fit: "StrengthResult") -> str:
    others, main = ~fit._contenders, fit.group("estimate")["component"].values == 1
    if not others.any():
        return ""
    apart = others & ~main & (main.mean() > 0.5)
    reasons = {
        "unconnected": apart,
        "retired": others & ~apart & ~fit._active,
        "with too few votes": others & ~apart & fit._active,
    }
    counts = {reason: own.sum() for reason, own in reasons.items() if own.any()}
    why = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
    if len(counts) == 1:
        (why,) = counts
    return f"The ranking leaves out {counted(others.sum(), 'item')} ({why})."


def sized(effect: Any, unit: str) -> str:
    """A row of `effects`, with its interval if it has one."""
    value, low, high = (
        f"{round(x) + 0:,}" if np.isfinite(x) and (abs(x) >= 10 or unit == "points") else f"{x:.2g}"
        for x in effect[["estimate", "low", "high"]]
    )
    if not np.isfinite(effect["low"]):
        return f"{value} {unit}"
    return f"{value} {unit} (90% interval {low} to {high})"


def fitted_by(fit: "StrengthResult", model: str) -> str:
    """A methods paragraph, from its clause on the model."""
    if fit.settings["method"] == "mle":
        return f"{model}, by maximum likelihood with asymptotic normal intervals."
    how = f"The posterior was approximated by Laplace's method, with {len(fit._draws):,} draws."
    if marginal := fit.settings.get("marginal"):
        how = (
            f"The fit was marginal over the tastes of {' and '.join(f'{x}s' for x in marginal)}, "
            f"with weights so that no busy {marginal[0]} decides, and with intervals from "
            "reweighting whole ones (Liang and Zeger 1986)."
        )
    how = fit._sampled_by() if fit.diagnostics else how
    return f"{model}, under a sum-to-zero normal prior with a learned scale. {how}"
