"""What one end of a depth fit says of each item."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.data.rankings import Rankings
from rankdepth.models.depth.checks import stray_probability
from rankdepth.models.depth.posterior import EndPosterior, pmf_of
from rankdepth.models.depth.references import log_rank_product
from rankdepth.results.base import index_of

ITEMS_NOTE = (
    "p_head is about a place in the list, and does not say that an item replicates. For that, use "
    "rankdepth replicate (rd.replicability)."
)


def item_chances(
    fit: EndPosterior, depth: xr.Dataset, whole: Sequence[Stages], n_listed: int
) -> dict[str, Floats]:
    """`p_head` and `p_stray` by item, as means over the lists. `whole` has the stages uncut."""
    shares, pmfs = np.zeros((2, n_listed)), depth["k_pmf_by_list"].values
    if "p_answer" in depth or int(depth.get("k_above", 0)):
        pmfs = pmf_of(fit.in_head, pmfs.shape[1])
    for each, pmf in enumerate(pmfs):
        picks = fit.spec.lists[each].item
        shares[0, picks] += pmf[::-1].cumsum()[::-1][1 : len(picks) + 1]
        shares[1, picks] += stray_probability(fit, each, whole[each])
    head, stray = np.minimum(shares / len(whole), 1)
    return {"p_head": head, "p_stray": np.minimum(stray, head)}


def consensus_order(rankings: Rankings, depth: xr.Dataset) -> Ints:
    """The items by their geometric mean rank, over the lists that agree."""
    pmf = depth["k_pmf_by_list"]
    headless = set(index_of(pmf["list"])[pmf.values[:, 0] >= 0.5])
    rows = [i for i, name in enumerate(rankings.names) if name not in headless]
    every = [0, 1] if len(rankings.names) == 2 else [0]
    return np.argsort(log_rank_product(rankings, rows or every), kind="stable")


def nearer_top(rankings: Rankings) -> Bools:
    """By item, whether its geometric mean rank is smaller from the top than from the bottom."""
    rows = list(range(len(rankings.names)))
    return log_rank_product(rankings, rows) < log_rank_product(rankings.reversed(), rows)
