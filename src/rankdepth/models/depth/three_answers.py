"""In words, a fit that weighed a head, agreement throughout and no agreement."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.classical.overlap.direction import Direction, direction
from rankdepth.data.rankings import Rankings
from rankdepth.display.text import show_count, show_share
from rankdepth.errors import counted
from rankdepth.inference.draws import pooled
from rankdepth.models.depth import findings
from rankdepth.models.depth.layout import split_ends
from rankdepth.ranks import discrete_summary

if TYPE_CHECKING:
    from rankdepth.models.depth.result import BayesDepth

#: An answer that is at least this probable is given without its rivals.
SURE = 0.8
_NAMES = {
    "head": "a head that stands out",
    "throughout": "agreement throughout",
    "none": "no agreement",
}


def sentences(result: "BayesDepth", end: str, depth: xr.Dataset) -> list[str]:
    """The answer for one end, whose group is `depth`."""
    chances = depth["p_answer"].to_series().sort_values(ascending=False)
    rankings = result.rankings.reversed() if end == "bottom" else result.rankings
    draws = split_ends(result.group("posterior"))[result.ends.index(end)]
    best, said = chances.index[0], []
    chosen = pooled(draws["answer"]) == list(depth["answer"].values).index(best)
    k, low, high = discrete_summary(pooled(draws["k"])[chosen], 0.9).astype(int).tolist()
    if chances.iloc[0] >= SURE:
        k, low, high = result.summary().query("end == @end").iloc[0][["k", "k_low", "k_high"]]
    else:
        rivals = [f"{_NAMES[a]} ({show_share(p)})" for a, p in chances.items() if p >= 0.05]
        said.append(f"At the {end}, the data cannot choose between {_and(rivals)}.")
    typical = len(rankings.names) > 2
    lists = f"{'The' if not said else 'Most likely, the'} lists{' typically' * typical}"
    rho = result.correlation_draws(end=end)[chosen]

    if best == "none":
        sure = f"(probability of none: {show_share(chances['none'])})"
        plain = [f"The model finds no agreement at the {end} {sure}."] * (not said)
        found = _counts_show(result, rankings, end)
        said += [found[1]] if found[0] else plain
    elif findings.runs_to_end(depth) and high < 0.9 * result.n_items - 1:
        least = f"so the depth is at least {low:,}"
        if np.mean(pooled(draws["head_end"])[chosen] > 0) < 0.5:
            least = f"with a correlation of {_correlation(rho)}. No head stands out at the {end}"
        said.append(f"{lists} agree for as far as they are ranked, {least}.")
    elif best == "throughout":
        whole = f"agree throughout, with a correlation of {_correlation(rho)}"
        said.append(f"{lists} {whole}. No head stands out at the {end}.")
        found = _counts_show(result, rankings, end)
        said += [found[1]] * (found[0] in ("opposed", "unsigned"))
    else:
        said.append(
            f"{lists} agree on their {end} {counted(k, 'item')} of {result.n_items:,} "
            f"(90% interval {low:,} to {high:,})."
        )
        said += [sharing(rankings, result.settings["reference"], k), _ending(depth, draws, rho)]
        if SURE <= chances.iloc[0] <= 0.95:
            said.append(
                f"There may be no such head (probability {show_share(1 - chances.iloc[0])})."
            )
    return said


def sharing(rankings: Rankings, reference: str | None, depth: int) -> str:
    """How many of the head are in both lists."""
    shared = show_count(findings.shared_count(rankings, reference, depth))
    who = "On average a pair shares" if rankings.names[2:] else "They share"
    chance = show_count(depth**2 / rankings.n_items)
    return f"{who} {shared} of those, where chance would give {chance}."


def directions_differ(rows: pd.DataFrame) -> list[str]:
    """For the two directions of a pair, whose rows of the summary these are."""
    first, second = rows.itertuples()
    apart = max(first.k_low, second.k_low) > min(first.k_high, second.k_high)
    if not apart or abs(first.k - second.k) <= max(2, 0.05 * max(first.k, second.k)):
        return []
    return [
        f"The two directions differ: {first.list!r} follows {second.list!r} to depth {first.k:,} "
        f"({first.k_low:,} to {first.k_high:,}), and the reverse holds to {second.k:,} "
        f"({second.k_low:,} to {second.k_high:,})."
    ]


def _and(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _correlation(draws: np.ndarray) -> str:
    low, median, high = (f"{x:.2f}" for x in np.quantile(draws, [0.05, 0.5, 0.95]))
    return median + f" (90% interval {low} to {high})" * (low != high)


def _ending(depth: xr.Dataset, draws: xr.Dataset, rho: np.ndarray) -> str:
    cliff = findings.cliff_given_head(depth) * (not np.all(draws.get("decay", 0)))
    strays = float(draws["stray"].median()) if "stray" in draws else 0.0
    aside = f", apart from {strays:.0%} strays" * (strays >= 0.15)
    how = f"Agreement ends there in a cliff or a short fade{aside}"
    if cliff >= SURE:
        how = f"Agreement ends there in a cliff{aside}"
    elif cliff <= 1 - SURE:
        how = f"Agreement fades, and at that depth half of the picks still agree{aside}"
    if np.mean(rho > 0) >= SURE:
        return f"{how}. After it, a correlation of {_correlation(rho[rho > 0])} remains."
    return f"{how}. No clear correlation remains after it."


def _counts_show(result: "BayesDepth", rankings: Rankings, end: str) -> tuple[str, str]:
    """Where the model finds no head: the `direction` of most pairs, and a sentence on it."""
    rows = findings.pairs(rankings, result.settings["reference"])
    found = [direction(rankings, *pair) for pair in rows]
    kinds = [each.finding for each in found]
    kind = max(("opposed", "unsigned", "alike", ""), key=kinds.count)
    if not kind:
        return "", ""
    at = kinds.index(kind)
    names = [rankings.names[row] for row in rows[at]]
    pair = f" for {names[0]!r} and {names[1]!r}," * (len(rows) > 1)
    return kind, _FINDINGS[kind].format(end=end) + f":{pair} {_counts(found[at], end)}."


_FINDINGS = {
    "opposed": "The lists are opposed",
    "unsigned": "The sizes agree, the directions do not",
    "alike": "The lists are related, but at no depth from the {end} do half of the picks agree",
}


def _counts(found: Direction, end: str) -> str:
    far = "bottom" if end == "top" else "top"
    crossed = f" and {show_count(found.crossed)} in its {far} {found.depth:,}"
    return (
        f"of one list's {end} {found.depth:,}, {show_count(found.shared)} are in the other's "
        f"{end} {found.depth:,}{crossed * (found.finding != 'alike')}, where chance would give "
        f"{show_count(found.chance)}"
    )
