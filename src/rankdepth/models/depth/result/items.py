"""What one end of a depth fit says of the items."""

from collections.abc import Collection
from itertools import combinations

import numpy as np

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.classical.overlap.counts import Spans, shared_by_depth
from rankdepth.data.rankings import Rankings
from rankdepth.data.references import log_rank_product
from rankdepth.models.depth.result.checks import stray_probability
from rankdepth.models.depth.result.tree import EndPosterior

ITEMS_NOTE = (
    "p_head is about a place in the list, and does not say that an item replicates. For that, use "
    "rankdepth replicate (rd.replicability)."
)


def item_chances(fit: EndPosterior, n_listed: int) -> dict[str, Floats]:
    """`p_head` and `p_stray` by item, as means over the lists."""
    shares = np.zeros((2, n_listed))
    for each, mixture in enumerate(fit.mixtures):
        picks = mixture.stages.item
        in_head = fit.depth["p_in_head"].values[each, 1 : len(picks) + 1]
        shares[0, picks[: len(in_head)]] += in_head
        shares[1, picks] += stray_probability(mixture, fit.head[:, each])
    head, stray = np.minimum(shares / len(fit.mixtures), 1)
    return {"p_head": head, "p_stray": np.minimum(stray, head)}


def consensus_order(rankings: Rankings, fit: EndPosterior) -> Ints:
    """The items by their geometric mean rank, over the lists that have a depth."""
    none = fit.depth["k_pmf_by_list"].values[:, 0] >= 0.5
    without = {name for name, lacks in zip(fit.names, none, strict=True) if lacks}
    rows = [i for i, name in enumerate(rankings.names) if name not in without]
    return np.argsort(
        log_rank_product(rankings, rows or [*range(len(rankings.names))]), kind="stable"
    )


def nearer_top(rankings: Rankings) -> Bools:
    """By item, whether its geometric mean rank is smaller from the top than from the bottom."""
    rows = list(range(len(rankings.names)))
    return log_rank_product(rankings, rows) < log_rank_product(rankings.reversed(), rows)


def shared_count(rankings: Rankings, depth: int, unrelated: Collection[str]) -> float:
    """The mean count that two lists share at a depth, of those that are related and go so deep."""
    if depth <= 0:
        return 0.0
    rows = range(len(rankings.names))
    kept = [r for r in rows if rankings.names[r] not in unrelated and rankings.n_ranked[r] >= depth]
    spans = [Spans.of(rankings, row) for row in (kept if kept[1:] else rows)]
    return float(np.mean([shared_by_depth(a, b, depth)[-1] for a, b in combinations(spans, 2)]))
