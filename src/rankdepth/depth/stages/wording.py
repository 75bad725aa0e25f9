"""A Bayesian depth in words."""

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from rankdepth.display.text import show_share
from rankdepth.errors import counted, listing
from rankdepth.results.bayes import CHECK_LEVEL

if TYPE_CHECKING:
    from rankdepth.depth.stages.result import BayesDepth

#: The fits at other floors are short, so their R-hat is noisy below this.
_FLOOR_R_HAT = 1.1
_MISFITS = {
    "head": "misfit in the head, so the interval for K may be too narrow",
    "tail": "misfit in the tail, which is not of one strength",
}


def answer(result: "BayesDepth") -> str:
    """What was found, and what a reader must know to act on it."""
    ahead = result.group("input")["rank"].values
    if np.all(ahead == ahead[0]):
        return "The lists are identical, so they agree all the way."
    sentences = [sentence for end in result.ends for sentence in _one_end(result, end)]
    if result.unrelated:
        sentences.append(f"No other list agrees with {listing(result.unrelated)}.")
    return " ".join(sentences)


def headline(result: "BayesDepth", end: str | None, name: str | None = None) -> str:
    """A figure's title, for one list or for all."""
    end = end or result.ends[0]
    rows = result.summary().query("end == @end")
    row = (rows if name is None else rows[rows["list"] == name]).iloc[0]
    if not row["k"]:
        return f"No agreement at the {end}"
    strong = "Strong agreement" if result.settings["tail"] == "background" else "Agreement"
    return f"{strong} covers the {end} {row['k']:,} of {result.n_items:,} items ({_interval(row)})"


def verdict(part: str, picks: float, p_value: float) -> str:
    """The predictive check's finding for the head or the tail."""
    if picks < 10:
        return "too few picks to check"
    return "consistent with the model" if p_value >= CHECK_LEVEL else _MISFITS[part]


def unsettled_floors(depth: xr.Dataset, end: str) -> list[str]:
    """Which of the short fits at other floors cannot be relied on."""
    return [
        f"The short fit of the {end} at a floor of {floor:g} did not converge (R-hat {r_hat:.2f}), "
        f"so its depth is rough. Fit with floor={floor:g} for a sound one."
        for floor, r_hat in depth["floor_r_hat"].to_series().items()
        if r_hat > _FLOOR_R_HAT
    ]


def model_description(result: "BayesDepth") -> str:
    """The model, for a methods paragraph."""
    settings = result.settings
    background = settings["tail"] == "background"
    reference = (
        repr(settings["reference"]) if settings["reference"] else "the rank product of the others"
    )
    return (
        f"Each list was compared with {reference} in a Bayesian multistage ranking model (Fligner "
        "and Verducci 1988). Its agreement parameter followed a penalised spline down to a "
        f"changepoint K, with a strength of at least {settings['floor']:g}"
        + (
            " plus twice the background, and a constant background strength"
            if background
            else ", and was zero"
        )
        + " after it."
        + " A share of the picks before K could be uniform strays." * settings["strays"]
        + " The lists shared a population curve and depth." * (len(result.k_by_list) > 1)
        + (
            f" The ends were modelled apart, on either side of rank {settings['cut']:,}."
            if settings["cut"]
            else ""
        )
        + " K was summed out, and is given as its posterior median with an equal-tailed "
        "90% interval."
    )


def _cut_short(result: "BayesDepth", end: str) -> bool:
    """Whether a list stops, or ties, well before the place where the model would."""
    rankings = result.rankings.reversed() if end == "bottom" else result.rankings
    return min(rankings.n_ranked) < 0.9 * rankings.n_items / len(result.ends)


def _interval(row: Any) -> str:
    return f"90% interval {row['k_low']:,} to {row['k_high']:,}"


def _one_end(result: "BayesDepth", end: str) -> list[str]:
    table = result.summary().query("end == @end")
    row, n_lists = table.iloc[0], len(result.k_by_list)
    background = result.settings["tail"] == "background"
    suffix = "_bottom" * result.ends.index(end)
    lists, head = (
        "The lists" if n_lists == 1 else "The lists typically",
        f"{end} {counted(row['k'], 'item')}",
    )
    full = result.group(f"depth{suffix}")["fills_room"].mean() >= 0.5
    if not row["k"]:
        kind = "agreement above their background" if background else "agreement"
        chance = show_share(row["p_no_agreement"])
        sentences = [f"The model finds no {kind} at the {end} (probability of none: {chance})."]
    elif full and _cut_short(result, end):
        sentences = [
            f"{lists} agree for as far as they are ranked, so the depth is at least "
            f"{row['k_low']:,}."
        ]
    elif full:
        limit = "end of the list" if result.settings["cut"] is None else "middle of the list"
        sentences = [
            f"{lists} agree strongly on at least their {head}, with no fall to a background."
            if background
            else f"Agreement from the {end} runs to the {limit}, or too near it to tell "
            f"(depth {row['k']:,}, {_interval(row)}). The background model can find where "
            "strong agreement ends."
        ]
    else:
        sentences = [
            f"{lists} agree{' strongly' * background} on their {head} of {result.n_items:,} "
            f"({_interval(row)})."
        ]
        if background:
            strength = float(result.group("posterior")[f"background{suffix}"].median())
            sentences.append(
                f"After that they keep a weak background agreement (strength {strength:.2g})."
            )
        if row["p_no_agreement"] >= 0.05:
            sentences.append(
                f"There may be no such head (probability {show_share(row['p_no_agreement'])})."
            )
        stricter = table[table["floor"] != row["floor"]]
        moved = stricter[(stricter["k"] < row["k_low"]) | (stricter["k"] > row["k_high"])]
        moved = moved[(moved["k"] - row["k"]).abs() > max(2, 0.1 * row["k"])]
        if len(moved):
            floor, depth = moved.iloc[-1][["floor", "k"]]
            sentences.append(
                f"Agreement fades gradually, so the depth depends on what counts as agreeing: a "
                f"floor of {floor:g} in place of {row['floor']:g} gives {depth:,}."
            )
    if 1 < n_lists <= 8:
        each = ", ".join(f"{r.list!r} {r.k:,}" for r in table.iloc[1 : n_lists + 1].itertuples())
        sentences.append(f"By list: {each}.")
    return sentences
