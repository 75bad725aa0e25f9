"""The findings of one end of a depth fit, as numbers for its members and its wording."""

from itertools import combinations

import numpy as np
import xarray as xr

from rankdepth.classical.overlap.counts import Spans, shared_by_depth
from rankdepth.data.rankings import Rankings


def runs_to_end(depth: xr.Dataset) -> bool:
    """Whether agreement goes on for as far as the model can follow it, in most lists."""
    full = depth["fills_room"]
    if "p_answer" in depth and full.mean() == 0.5:
        return bool(depth["p_answer"].loc["throughout"] >= 0.5)
    return bool(full.mean() >= 0.5)


def cliff_given_head(depth: xr.Dataset) -> float:
    """The probability that a head, if there is one, ends in a cliff."""
    if "p_form_with_head" not in depth:
        return np.nan
    by_shape = depth["p_form_with_head"].sum("tail")
    return float(by_shape.loc["cliff"] / max(float(by_shape.sum()), 1e-300))


def p_cliff(depth: xr.Dataset) -> float:
    """The probability of a head that ends in a cliff."""
    if "p_answer" in depth:
        return cliff_given_head(depth) * float(depth["p_answer"].loc["head"])
    if "p_form_with_head" not in depth:
        return np.nan
    return float(depth["p_form_with_head"].loc["cliff"].sum())


def pairs(rankings: Rankings, reference: str | None) -> list[tuple[int, int]]:
    """The rows of each list and its reference. For a consensus, those of every two lists."""
    n = len(rankings.names)
    if reference is None:
        return list(combinations(range(n), 2))
    first = rankings.names.index(reference) if reference in rankings.names else 0
    return [(first, row) for row in range(n) if row != first]


def shared_count(rankings: Rankings, depth: int) -> float:
    """The mean count that two lists share at a depth."""
    if not depth:
        return 0.0
    spans = [Spans.of(rankings, row) for row in range(len(rankings.names))]
    return float(np.mean([shared_by_depth(a, b, depth)[-1] for a, b in combinations(spans, 2)]))
