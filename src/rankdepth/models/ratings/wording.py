"""The sentences that a fit of votes and one of ballots share."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from rankdepth.models.ratings.strengths import StrengthResult


def taste_sentences(fit: "StrengthResult") -> list[str]:
    """How the fit allows for tastes, and how large they are."""
    sentences, marginal = [], fit.settings.get("marginal", [])
    if marginal:
        whom = " and ".join(f"{name}s" for name in marginal)
        sentences.append(f"That allows for tastes, by intervals that reweight whole {whom}.")
    for name in fit._fitted_tastes:
        size = sized(fit.effects().loc[f"{name}_taste_sd"] * fit._points_within(name), "points")
        sentences.append(
            f"That allows for tastes: a typical rater departs on an item by {size}."
            if name == "rater"
            else "That allows for votes that share a group: in a typical one, an item departs from "
            f"its rating by {size}."
        )
    return sentences


def sized(effect: Any, unit: str) -> str:
    """A row of `effects`, with its interval if it has one."""
    value, low, high = (
        f"{round(x) + 0:,}" if np.isfinite(x) and (abs(x) >= 10 or unit == "points") else f"{x:.2g}"
        for x in effect[["estimate", "low", "high"]]
    )
    return f"{value} {unit}" + f" (90% interval {low} to {high})" * bool(np.isfinite(effect["low"]))


def fitted_by(fit: "StrengthResult", model: str) -> str:
    """A methods paragraph, from its clause on the model."""
    if fit.settings["method"] == "mle":
        return f"{model}, by maximum likelihood with asymptotic normal intervals."
    how = "The posterior was approximated by Laplace's method."
    if marginal := fit.settings.get("marginal"):
        how = (
            f"The fit was marginal over the tastes of {' and '.join(f'{x}s' for x in marginal)}, "
            f"with weights so that no busy {marginal[0]} decides, and with intervals from "
            "reweighting whole ones (Liang and Zeger 1986)."
        )
    how = fit._sampled_by() if fit.diagnostics else how
    return f"{model}, under a sum-to-zero normal prior with a learned scale. {how}"
