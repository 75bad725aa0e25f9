"""In words, a fit that weighed a head, agreement throughout and no agreement."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.classical.overlap.direction import Direction, direction
from rankdepth.data.rankings import Rankings
from rankdepth.display.text import show_count, show_depth, show_share
from rankdepth.errors import counted
from rankdepth.inference.draws import pooled
from rankdepth.models.depth import findings
from rankdepth.models.depth.layout import split_ends
from rankdepth.models.depth.unsettled import unsettled

if TYPE_CHECKING:
    from rankdepth.models.depth.result import BayesDepth

_NAMES = {
    "head": "a head that stands out",
    "throughout": "agreement throughout",
    "none": "no agreement",
}


def sentences(result: "BayesDepth", end: str, depth: xr.Dataset) -> list[str]:
    """The answer for one end, whose group is `depth`. It is the one that holds the median K."""
    chances = depth["p_answer"].to_series()
    rankings, sure, n = result._facing(end), result._rule.sure, result.n_items
    draws = split_ends(result.group("posterior"))[result.ends.index(end)]
    k, low, high = result.summary().query("end == @end").iloc[0][["k", "k_low", "k_high"]]
    answers = pooled(draws["answer"])
    chosen = answers == answers[np.abs(pooled(draws["k"]) - k).argmin()]
    best, said, moves = chances.index[answers[chosen][0]], [], unsettled(result, end)
    if chances[best] < sure:
        rivals = chances[chances >= 0.05].sort_values(ascending=False)
        named = [f"{_NAMES[a]} ({show_share(p)})" for a, p in rivals.items()]
        said.append(f"At the {end}, the data cannot choose between {_and(named)}.")
    typical = len(rankings.names) > 2
    lists = f"{'At the posterior median, the' if said else 'The'} lists{' typically' * typical}"
    rho = result.correlation_draws(end=end)[chosen]
    if moves:
        lists = f"The depth is not determined. {lists}" if said else lists
        doubt = f", but the depth is not determined: {moves}" if not said else f", but {moves}"
    else:
        doubt = ""

    if best == "none":
        chance = f"(probability of none: {show_share(chances['none'])})"
        plain = [f"The model finds no agreement at the {end} {chance}."] * (not said)
        found = _counts_show(result, rankings, end)
        said += [found[1]] if found[0] else _few_shared(rankings, end) or plain
    elif findings.runs_to_end(depth) and high < 0.9 * n - 1:
        least = f"which is to a depth of {k:,} or more{doubt}"
        if np.mean(pooled(draws["head_end"])[chosen] > 0) < 0.5:
            least = f"with a correlation of {_correlation(rho)}{doubt}. No head stands out"
        said.append(f"{lists} agree for as far as they are ranked, {least}.")
    elif best == "throughout":
        sought = not moves and not result._nearly_same
        whole = f"agree throughout, with a correlation of {_correlation(rho)}{doubt}"
        said.append(f"{lists} {whole}." + f" No head stands out at the {end}." * sought)
        found = _counts_show(result, rankings, end)
        said += [found[1]] * (found[0] in ("opposed", "unsigned"))
    else:
        interval = doubt or f" (90% interval {low:,} to {show_depth(high, n)})"
        about = "about " * bool(moves)
        said.append(f"{lists} agree on {about}their {end} {counted(k, 'item')} of {n:,}{interval}.")
        said += [sharing(result, end), _ending(depth, draws, rho, sure)]
        if sure <= chances[best] <= 0.95:
            said.append(f"There may be no such head (probability {show_share(1 - chances[best])}).")
    return said


def sharing(result: "BayesDepth", end: str) -> str:
    """How many of the head are in both lists."""
    shared, chance = map(show_count, result.shared(end=end))
    who = "On average a pair shares" if result.rankings.names[2:] else "They share"
    return f"{who} {shared} of those, where chance would give {chance}."


def directions_differ(rows: pd.DataFrame, n_items: int) -> list[str]:
    """For the two directions of a pair, whose rows of the summary these are."""
    first, second = rows.itertuples()
    apart = max(first.k_low, second.k_low) > min(first.k_high, second.k_high)
    if not apart or abs(first.k - second.k) <= max(2, 0.05 * max(first.k, second.k)):
        return []

    def depth(row: Any) -> str:
        return "{} ({} to {})".format(*(show_depth(k, n_items) for k in row[4:7]))

    return [
        f"The two directions differ: {first.list!r} follows {second.list!r} to depth "
        f"{depth(first)}, and the reverse holds to {depth(second)}."
    ]


def _few_shared(rankings: Rankings, end: str) -> list[str]:
    """For two top-k lists that share more than they would by chance."""
    if not rankings.partial or rankings.names[2:]:
        return []
    shared = int(np.all(rankings.n_ranked > rankings.ahead.T, axis=1).sum())
    chance = rankings.n_ranked[0] * rankings.n_ranked[1] / rankings.n_items
    return (shared > 2 * chance) * [
        f"The lists share {counted(shared, 'item')}, where chance would give {show_count(chance)}. "
        f"That is too little to show agreement at the {end}."
    ]


def _and(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _correlation(draws: np.ndarray) -> str:
    low, median, high = (f"{x:.2f}" for x in np.quantile(draws, [0.05, 0.5, 0.95]))
    return median.replace("1.00", "over 0.99") + f" (90% interval {low} to {high})" * (low != high)


def _ending(depth: xr.Dataset, draws: xr.Dataset, rho: np.ndarray, sure: float) -> str:
    cliff = findings.cliff_given_head(depth) * (not np.all(draws.get("decay", 0)))
    strays = float(draws["stray"].median()) if "stray" in draws else 0.0
    aside = f", apart from {strays:.0%} strays" * (strays >= 0.15)
    how = f"Agreement ends there in a cliff or a short fade{aside}"
    if cliff >= sure:
        how = f"Agreement ends there in a cliff{aside}"
    elif cliff <= 1 - sure:
        how = f"Agreement fades, and at that depth half of the picks still agree{aside}"
    if np.mean(rho > 0) >= sure:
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
