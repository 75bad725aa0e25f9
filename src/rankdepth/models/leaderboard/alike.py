"""Find the models whose scores move together, as those of checkpoints and fine-tunes do."""

import numpy as np
from scipy.sparse import csgraph
from scipy.special import chdtri

from rankdepth.arrays import Floats

#: The gaps of alike models have at most this share of the usual variance.
_SHARE = 0.25
#: Two models need so many scores in common to be called alike.
_LEAST_SCORES = 5
#: The chance that any two models that are not alike pass for it.
_LEVEL = 0.05


def alike_pairs(scores: Floats) -> list[tuple[int, int]]:
    """Each alike model and the one that it is nearest to, from scores by model and dataset.

    The pairs form trees, each around its most central model.
    """
    seen = 1.0 * np.isfinite(scores)
    known = np.nan_to_num(scores)
    n = len(scores)
    count = seen @ seen.T
    sums = known @ seen.T
    squares = known**2 @ seen.T
    freedom = np.maximum(count - 1, 1)
    spread = squares + squares.T - 2 * known @ known.T - (sums - sums.T) ** 2 / np.maximum(count, 1)
    variance = np.maximum(spread / freedom, 1e-12)
    enough = (count >= _LEAST_SCORES) & ~np.eye(n, dtype=bool)
    if n < 3 or not enough.any():
        return []
    # The upper quartile is of unlike models even where most are of one family.
    usual = np.quantile(variance[enough], 0.75)
    chance = _LEVEL / (enough.sum() / 2)
    close = enough & (variance < usual * np.minimum(_SHARE, chdtri(freedom, 1 - chance) / freedom))
    tree = csgraph.minimum_spanning_tree(np.sqrt(variance) * close)
    pairs = []
    family = csgraph.connected_components(tree, directed=False)[1]
    for members in (
        np.flatnonzero(family == each) for each in np.unique(family[close.any(axis=1)])
    ):
        root = members[variance[np.ix_(members, members)].sum(axis=1).argmin()]
        order, parent = csgraph.breadth_first_order(tree, root, directed=False)
        pairs += [(int(model), int(parent[model])) for model in order[1:]]
    return sorted(pairs)
