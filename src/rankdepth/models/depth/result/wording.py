"""A Bayesian depth in words."""

from collections.abc import Mapping
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from rankdepth.classical.overlap.checks import (
    MEANING,
    Direction,
    direction,
    nearly_same,
    odd_sentence,
)
from rankdepth.data.agreement import QUARTER, TRACE
from rankdepth.data.rankings import Rankings
from rankdepth.display.text import paragraph, show_count, show_depth, show_share
from rankdepth.errors import counted, listing
from rankdepth.models.depth.posterior import spoken
from rankdepth.models.depth.result.methods import BY_AGREEMENT
from rankdepth.results.bayes import CHECK_LEVEL

if TYPE_CHECKING:
    from rankdepth.models.depth.result.depth import BayesDepth

#: A fall is abrupt if agreement drops by this much within so large a share of K on either side.
_DROP, _NEAR = 0.4, 0.04
#: A finding is stated plainly from this probability on.
_SURE = 0.8
#: Fewer stages than this say too little to stand for the lists.
_FEW = 10
_MISFITS = {
    "head": "misfit in the head, so the interval may be too narrow",
    "tail": "misfit in the tail, which the model's background does not describe",
}
_CONTRARY = {
    "opposed": "The lists are opposed",
    "unsigned": "The sizes agree, the directions do not",
}


def answer(result: "BayesDepth") -> str:
    """What was found, and what a reader must know to act on it."""
    if _identical(result):
        return "The lists are identical, so they agree all the way."
    first, *others = result.ends
    sentences = _leading_end(result, first) + [_other_end(result, end) for end in others]
    if result.definition != BY_AGREEMENT:
        sentences.append(f"K is {result.definition}.")
    sentences.append(result._ties.sentence(result.ends))
    if nearly_same(result._ties.others):
        sentences.append(MEANING)
    if result.unrelated:
        sentences.append(f"No other list agrees with {listing(result.unrelated)}.")
    return paragraph(*sentences)


def details(result: "BayesDepth") -> str:
    """How agreement goes on past the depth, what the lists share, and how they differ."""
    if _identical(result):
        return ""
    end, sentences = result.ends[0], []
    row = _row(result, end)
    if not _lacks_depth(row) and row["k"] < result.n_items - 1:
        if result.definition == BY_AGREEMENT and not _is_open(result, end, row):
            sentences.append(_past_the_depth(result, end, row))
        sentences.append(_sharing(result, end))
        if not result.runs_to_end:
            sentences.append("A depth is a place in the lists, and not a count of real items.")
    if not result.unrelated:
        sentences.append(odd_sentence(result._facing(None)))
    return paragraph(*sentences)


def headline(result: "BayesDepth", end: str | None, name: str | None = None) -> str:
    """A figure's title, for one list or for all."""
    end = end or result.ends[0]
    row = _row(result, end, name)
    if row["k"] == result.n_items - 1:
        return "The lists agree throughout"
    if row["p_no_agreement"] >= 0.5:
        return f"No agreement at the {end}"
    if _too_few(result._facing(end)):
        return "The lists share too few items to place a depth"
    if _lacks_depth(row):
        return f"Agreement at the {end} never {'clearly ' if row['k'] else ''}reaches a half"
    return f"The lists agree {_to_depth(result, end, row)}"


def verdict(part: str, picks: float, p_value: float) -> str:
    """The predictive check's finding for the head or the tail."""
    if picks < _FEW:
        return "too few picks to check"
    return "consistent with the model" if p_value >= CHECK_LEVEL else _MISFITS[part]


def misfits(check: Any) -> Any:
    """Which parts of a predictive check the model misses."""
    return (check["picks"] >= _FEW) & (check["p_value"] < CHECK_LEVEL)


def misfit(checks: Mapping[str, Any]) -> str:
    """From each end's predictive check, the misfit that matters most, if there is any."""
    for part, found in _MISFITS.items():
        if ends := [end for end, check in checks.items() if misfits(check)[part]]:
            return f"The predictive check at the {' and the '.join(ends)} finds a {found}."
    return ""


def _identical(result: "BayesDepth") -> bool:
    ahead = result.group("input")["rank"].values
    return bool(np.all(ahead == ahead[0]))


def _leading_end(result: "BayesDepth", end: str) -> list[str]:
    row, fit = _row(result, end), result._end(end)
    lists = "The lists typically" if result.rankings.names[2:] else "The lists"
    if row["p_no_agreement"] < 0.5 and (few := _too_few(result._facing(end))):
        return [
            f"The lists share only {few}. That is too little to place a depth.",
            f"The model has them agree {_to_depth(result, end, row)}, mostly by its priors.",
        ]
    if _lacks_depth(row) and (not row["k"] or result.definition == BY_AGREEMENT):
        return _without_depth(result, end, row)
    if row["k"] == result.n_items - 1:
        return [f"{lists} agree throughout{_correlation(result, end)}.", _directions(result, end)]
    if fit.fills_room and min(result._facing(end).n_ranked) < 0.9 * result.n_items:
        least = f"so the depth is at least {row['k_low']:,}"
        return [f"{lists} agree for as far as they are ranked, {least}."]
    sentences = [f"{lists} agree {_to_depth(result, end, row)}."]
    if _is_open(result, end, row):
        least = f", so it is at least {row['k_low']:,}" if row["k_low"] else ""
        sentences.append(f"They are too short to bound the depth from above{least}.")
    elif result.definition == BY_AGREEMENT:
        how = _manner(result, end, row)
        sentences.append(f"There, agreement beyond chance falls below a half{how and ', '}{how}.")
    if (chance := float(fit.depth["k_pmf"][0])) >= 0.05:
        sentences.append(f"There may be no such depth (probability {show_share(chance)}).")
    return [*sentences, _directions(result, end)]


def _other_end(result: "BayesDepth", end: str) -> str:
    row = _row(result, end)
    if not _lacks_depth(row):
        may = "" if row["k_low"] else " may"
        also = " also" if result.k else ""
        return f"They{may}{also} agree {_to_depth(result, end, row)}."
    if row["p_no_agreement"] >= 0.5:
        return f"At the {end} the model finds no agreement."
    return f"At the {end}, agreement never clearly reaches a half."


def _without_depth(result: "BayesDepth", end: str, row: Any) -> list[str]:
    rankings = result._facing(end)
    finding, counts = _counts_show(rankings, result.settings["reference"], end)
    if finding in _CONTRARY:
        return [f"{_CONTRARY[finding]}: {counts}."]
    if row["p_no_agreement"] >= 0.5:
        chance = show_share(row["p_no_agreement"])
        none = f"The model finds no agreement at the {end} (probability of none: {chance})."
        related = f"Yet the lists are related, in a way that it does not describe: {counts}."
        few = _too_few(rankings)
        little = few and f"The lists share {few}. That is too little to show agreement."
        return [none, related if finding else little]
    median = result.agreement_band(end=end)["agreement_median"]
    most = float(median[min(_FEW, len(median) - 1) :].max())
    quarter, trace = (result.depth_at(agreement=level, end=end) for level in (QUARTER, TRACE))
    if quarter >= _FEW:
        extent = f"It is above a quarter {_down_to(result, quarter, end)}."
    elif trace:
        extent = f"It is at most about {most:.0%}, and some remains {_down_to(result, trace, end)}."
    else:
        extent = f"It is under {TRACE:.0%}."
    chance = 1 - row["p_no_agreement"]
    unsure = f" (probability {show_share(chance)})" if chance < 0.95 else ""
    never = "never clearly reaches a half" if row["k_high"] else "never reaches a half"
    interval = f" (90% interval 0 to {row['k_high']:,})" if row["k_high"] else ""
    return [
        f"The lists agree more than chance allows{unsure}, but at the {end} that agreement "
        f"{never}.",
        extent,
        f"The depth is {row['k']:,}{interval}.",
    ]


def _lacks_depth(row: Any) -> bool:
    """A few lucky first picks make no depth."""
    return bool(not row["k"] or (not row["k_low"] and row["k"] < _FEW))


def _manner(result: "BayesDepth", end: str, row: Any) -> str:
    """How agreement falls at the depth, if that can be told."""
    fit = result._end(end)

    def p_drop(least: float) -> float:
        near = np.maximum(_NEAR * fit.head, least).T
        by_list = zip(fit.curves, fit.head.T, near, strict=True)
        drops = [curve.near(k + 1 - by) - curve.near(k + by) for curve, k, by in by_list]
        return float(np.mean(spoken(fit.speaker, drops) >= _DROP))

    if p_drop(1) >= _SURE:
        return "abruptly"
    # A fade blurs a sudden drop over the stages at which it may lie.
    return "gradually" if p_drop(max(row["k_high"] - row["k_low"], 1)) <= 1 - _SURE else ""


def _past_the_depth(result: "BayesDepth", end: str, row: Any) -> str:
    further = result.depth_draws(agreement=QUARTER, end=end) - result._k_draws(end)
    if row["k_quarter"] >= 0.9 * result._end(end).last:
        said = "Agreement stays above a quarter for the rest of the lists."
    elif further.median() <= max(_NEAR * row["k"], 2):
        said = "At that depth, agreement falls below a quarter too."
    else:
        said = f"Agreement stays above a quarter down to about {row['k_quarter']:,}."
    return said if _manner(result, end, row) else f"{said} Whether it ends abruptly cannot be told."


def _directions(result: "BayesDepth", end: str) -> str:
    """Of two lists, a sentence if one follows the other clearly further than the reverse."""
    table, n = result.summary(), result.n_items
    rows = list(table[table["end"] == end].iloc[1:].itertuples())
    if result.rankings.names[2:] or not rows:
        return ""
    first, second = sorted(rows, key=lambda row: -row.k)
    if first.k_low <= second.k_high or first.k - second.k <= max(2, 0.05 * first.k):
        return ""
    return (
        f"The two directions differ: {first.list!r} follows {second.list!r} to depth "
        f"{show_depth(first.k, n)}, and the reverse holds to {show_depth(second.k, n)}."
    )


def _row(result: "BayesDepth", end: str, name: str | None = None) -> Any:
    table = result.summary()
    rows = table[table["end"] == end]
    return rows.iloc[0] if name is None else rows[rows["list"] == name].iloc[-1]


def _is_open(result: "BayesDepth", end: str, row: Any) -> bool:
    """Whether the interval reaches the end of lists that leave items unranked."""
    fit = result._end(end)
    own = [m.stages.last for n, m in zip(fit.names, fit.mixtures, strict=True) if n == row["list"]]
    return bool((fit.above + own[0] if own else fit.last) <= row["k_high"] < result.n_items - 1)


def _to_depth(result: "BayesDepth", end: str, row: Any) -> str:
    low, high = (show_depth(row[name], result.n_items) for name in ("k_low", "k_high"))
    if _is_open(result, end, row):
        high += " or more"
    where = f"from the {end} to a depth of {row['k']:,} of {result.n_items:,}"
    return f"{where} (90% interval {low} to {high})"


def _down_to(result: "BayesDepth", depth: int, end: str) -> str:
    if depth >= 0.9 * result._end(end).last:
        return "for as far as the lists go"
    return f"down to about {depth:,} of {result.n_items:,}"


def _correlation(result: "BayesDepth", end: str) -> str:
    rho = np.median(result.correlation_draws(end=end))
    return f", with a correlation of {rho:.2f}".replace("1.00", "over 0.99")


def _sharing(result: "BayesDepth", end: str) -> str:
    shared, chance = map(show_count, result.shared(end=end))
    who = "a pair shares on average" if result.rankings.names[2:] else "they share"
    return f"To that depth {who} {shared} items, where chance would give {chance}."


def _too_few(rankings: Rankings) -> str:
    """For two top-k lists that share a few items, and more than by chance: the two counts."""
    if not rankings.partial or rankings.names[2:]:
        return ""
    shared = int(np.all(rankings.n_ranked > rankings.ahead.T, axis=1).sum())
    chance = rankings.n_ranked[0] * rankings.n_ranked[1] / rankings.n_items
    if not 2 * chance < shared < min(_FEW / 2, min(rankings.n_ranked) / 4):
        return ""
    return f"{counted(shared, 'item')}, where chance would give {show_count(chance)}"


def _counts_show(rankings: Rankings, reference: str | None, end: str) -> tuple[str, str]:
    """The `direction` of most pairs, and the counts behind it."""
    pairs = list(combinations(range(len(rankings.names)), 2))
    if reference in rankings.names:
        pairs = [pair for pair in pairs if rankings.names.index(reference) in pair]
    found = [direction(rankings, *pair) for pair in pairs]
    kinds = [each.finding for each in found]
    kind = max(("opposed", "unsigned", "alike", ""), key=kinds.count)
    at = kinds.index(kind)
    first, second = (rankings.names[row] for row in pairs[at])
    which = f"for {first!r} and {second!r}, " if pairs[1:] else ""
    return kind, which + _counts(found[at], end)


def _counts(found: Direction, end: str) -> str:
    far = "bottom" if end == "top" else "top"
    crossed = f" and {show_count(found.crossed)} in its {far} {found.depth:,}"
    return (
        f"of one list's {end} {found.depth:,}, {show_count(found.shared)} are in the other's "
        f"{end} {found.depth:,}{crossed if found.finding != 'alike' else ''}, where chance would "
        f"give {show_count(found.chance)}"
    )
