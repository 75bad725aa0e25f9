"""Whether K hangs on a choice, the floor or the direction, that its interval does not show."""

from typing import TYPE_CHECKING

import numpy as np

from rankdepth.display.text import show_depth

if TYPE_CHECKING:
    from rankdepth.models.depth.result import BayesDepth

#: A head whose strength ends below so many floors ends because of the floor.
_NEAR_FLOOR = 2.0


def unsettled(result: "BayesDepth", end: str) -> str:
    """How far K moves, as a clause. It is empty if K stays put."""
    table, n = result.summary().loc[lambda rows: rows["end"] == end], result.n_items
    row, far = table.iloc[0], result._rule.far

    def apart(one: float, other: float) -> bool:
        return abs(one - other) > max(2, far * max(one, other))

    if not row["k"]:
        return ""
    if result._specs[0].directions:
        a, b = table.iloc[1:3].itertuples()
        if max(a.k_low, b.k_low) > min(a.k_high, b.k_high) and apart(a.k, b.k):
            return f"{a.list!r} follows {b.list!r} {_to(a.k, n)}, and the reverse {_to(b.k, n)}"
    stricter = table[table["floor"] != row["floor"]]
    for each in reversed(list(stricter.itertuples())):
        if not row["k_low"] <= each.k <= row["k_high"] and apart(each.k, row["k"]):
            other = f"gives {show_depth(each.k, n)}" if each.k else "finds no agreement"
            return f"a floor of {each.floor:g} in place of {row['floor']:g} {other}"
    if result.rule and row["k"] < n - 1 and _ends_at_floor(result, end):
        return f"agreement weakens by degrees, and only ends there at a floor of {row['floor']:g}"
    return ""


def _to(depth: int, n_items: int) -> str:
    word = show_depth(depth, n_items)
    return word if word == "throughout" else f"to depth {word}" if depth else "not at all"


def _ends_at_floor(result: "BayesDepth", end: str) -> bool:
    fit, each = result._end(end), result._list(None, end)
    draws = fit.some_draws(200)
    if not len(draws := draws[fit.depth[draws, each] > 0]):
        return False
    stage = np.array([np.median(fit.depth[draws, each])], np.int64)
    return bool(np.median(fit.head_strength(each, stage, draws)) < _NEAR_FLOOR * fit.spec.floor)
