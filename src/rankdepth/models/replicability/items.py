"""Each item's probability of being real, from the draws and its places in all the lists."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.special import comb

from rankdepth.arrays import Floats, Ints, in_threads, vector_kernel
from rankdepth.inference.draws import pooled
from rankdepth.inference.thinning import representative
from rankdepth.models.replicability.classes import BY_SIZE, Chances, alike_share, class_shares
from rankdepth.models.replicability.model import chances_by_draw
from rankdepth.models.replicability.spec import ReplicabilitySpec, binned

#: Items are placed more finely than the fit needs, with this many edges from each end.
_EDGES_A_SIDE = 70
#: Each of these draws costs a pass over the items.
_DRAWS = 100
_EM_STEPS = 40
#: Items that go one way in two lists must be this many times those that go up and then down.
_SAME_WAY = 2.0


class ItemChances(NamedTuple):
    """What the draws say of the items, given that each kind of item exists."""

    #: By kind and item.
    probability: Floats
    #: By draw and kind.
    counts: Ints


def few_draws(spec: ReplicabilitySpec, posterior: xr.Dataset, count: int) -> xr.Dataset:
    """At most `count` draws as one chain, chosen to stand for them all."""
    arrays = {name: pooled(draws) for name, draws in posterior.items()}
    table = np.hstack([arrays[name].reshape(len(arrays[name]), -1) for name in spec.priors])
    chosen = representative(table, count)
    return xr.Dataset({n: (posterior[n].dims, own[None, chosen]) for n, own in arrays.items()})


def p_same_way(spec: ReplicabilitySpec, posterior: xr.Dataset) -> Floats:
    """For the top and the bottom: the probability that direction replicates, and not only size."""
    real = np.array([class_shares(spec, {"odds": odds}) for odds in pooled(posterior["odds"])])
    alike = real[:, 2:] * alike_share(len(spec.rankings.names))
    return np.asarray(np.mean(real[:, :2] + alike > _SAME_WAY * (real[:, 2:] / 2 - alike), axis=0))


def item_chances(
    spec: ReplicabilitySpec,
    model: Any,
    posterior: xr.Dataset,
    at_least: int,
    rng: np.random.Generator,
) -> ItemChances:
    """The chances of being up in `at_least` lists, down in that many, and opposed.

    After the lists' items come those that only some lists measured. `model` is the user's, or None.
    """
    n_lists = len(spec.rankings.names)
    edges = spec.edges_at(1, _EDGES_A_SIDE)
    bins, items = binned(spec.rankings, edges)
    if (partly := spec.rankings.partly) is not None:
        ranks = partly["rank"].values
        places = [
            np.searchsorted(own, row - 1, "right") for own, row in zip(edges, ranks, strict=True)
        ]
        # A further bin stands for "not measured", and is as likely in every class.
        more = np.where(np.isnan(ranks), edges.shape[1] + 1, places)
        bins = np.hstack([bins[:, :-1], more, bins[:, -1:]])
        items = np.insert(items, -1, [1] * ranks.shape[1])
    patterns, pattern = np.unique(bins.T, axis=0, return_inverse=True)
    # NumPy 2.0.0 gives the inverse a second axis.
    pattern = pattern.ravel()
    items = np.bincount(pattern, items).astype(np.int64)
    enough = np.arange(2, n_lists + 1) >= at_least
    member = np.zeros((2 * n_lists + 1, 3))
    member[2 : n_lists + 1, 0] = enough
    member[n_lists + 1 : -1, 1] = enough
    member[-1, 2] = 1

    def one(task: tuple[Chances, np.random.Generator]) -> tuple[Floats, Ints]:
        chances, own = task
        likelihood = class_likelihoods(spec, chances, patterns)
        weights = _class_weights(chances.real, likelihood, own.gamma(items))
        kinds = likelihood @ (weights[:, None] * member) / (likelihood @ weights)[:, None]
        return kinds, own.binomial(items[:, None], np.minimum(kinds, 1)).sum(axis=0)

    shares = edges / spec.rankings.n_items
    few = few_draws(spec, posterior, _DRAWS)
    draws = chances_by_draw(spec, model, few, shares, shown=True)
    tasks = list(zip(draws, rng.spawn(len(draws)), strict=True))
    total = np.zeros((len(patterns), 3))
    counts = list[Ints]()
    for first in range(0, len(tasks), 10):
        for kinds, count in in_threads(one, tasks[first : first + 10]):
            total = total + kinds
            counts = [*counts, count]
    return ItemChances(total[pattern[:-1]].T / len(draws), np.array(counts))


def class_likelihoods(spec: ReplicabilitySpec, chances: Chances, patterns: Ints) -> Floats:
    """By pattern of bins and class of `_by_class`, its likelihood over that of unrelated lists."""
    tables = [np.maximum(each, 1e-16) for each in chances[:4]]
    n_lists = patterns.shape[1]
    scale = 1 / (tables[1] @ spec.by_factor)[..., None]
    plain, null, up, down = (
        np.pad(each * scale, ((0, 0), (0, 1), (0, 0)), constant_values=1) for each in tables
    )
    absent = plain @ spec.by_factor
    likelihood = _by_class(patterns, plain, null, up, down, absent, spec.by_factor, BY_SIZE)
    likelihood[:, 2:-1] /= np.tile(comb(n_lists, np.arange(2, n_lists + 1)), 2)
    return likelihood


def _class_weights(real: Floats, likelihood: Floats, items: Floats) -> Floats:
    """The shares of the classes of `_by_class`.

    Pairs of lists cannot show in how many lists an effect is. With three or more, EM finds that
    from whole items. Their random weights carry its uncertainty, as in a Bayesian bootstrap.
    """
    sizes = (likelihood.shape[1] - 3) // 2
    if sizes == 1:
        return np.array([0, 1 - real.sum(), *real])
    start = np.append(np.full(sizes - 1, 0.2 / (sizes - 1)), 0.8)
    null = (1 - real.sum()) * np.array([0.3, 0.7])
    weights = np.concatenate([null, real[0] * start, real[1] * start, real[2:]])
    return _em(likelihood, items / items.sum(), weights)


@vector_kernel
def _em(likelihood: Floats, items: Floats, weights: Floats) -> Floats:
    for _ in range(_EM_STEPS):
        gain = np.zeros(len(weights))
        for i in range(len(items)):
            total = 0.0
            for k in range(len(weights)):
                total += likelihood[i, k] * weights[k]
            total = items[i] / total
            for k in range(len(weights)):
                gain[k] += likelihood[i, k] * total
        weights = weights * gain
    return weights


@vector_kernel
def _by_class(
    patterns: Ints,
    plain: Floats,
    null: Floats,
    up: Floats,
    down: Floats,
    absent: Floats,
    by_factor: Floats,
    by_size: Floats,
) -> Floats:
    """Each pattern of bins' likelihood by class, over that of unrelated lists.

    The classes are: background; the same with effects in single lists; up in 2, 3, … lists, summed
    over which those are; the same for down; and opposed. Tables are by list, bin and node,
    over the bin's chance in an unrelated list.
    """
    n_lists = patterns.shape[1]
    sizes = len(by_size)
    out = np.empty((len(patterns), 2 * n_lists + 1))
    shared = np.empty((2, len(by_factor)))
    ways = np.empty((2, n_lists + 1, sizes))
    either = np.empty(sizes)
    # Plain loops compile several times faster than whole-array statements.
    for i in range(len(patterns)):
        for n in range(len(by_factor)):
            shared[0, n] = shared[1, n] = by_factor[n]
        for g in range(sizes):
            either[g] = ways[0, 0, g] = ways[1, 0, g] = by_size[g]
        for each in range(n_lists):
            b = patterns[i, each]
            without = absent[each, b]
            for n in range(len(by_factor)):
                shared[0, n] *= plain[each, b, n]
                shared[1, n] *= null[each, b, n]
            for g in range(sizes):
                rises, falls = up[each, b, g], down[each, b, g]
                either[g] *= rises + falls
                ways[0, each + 1, g] = ways[1, each + 1, g] = 0
                for k in range(each + 1, 0, -1):
                    ways[0, k, g] = ways[0, k, g] * without + ways[0, k - 1, g] * rises
                    ways[1, k, g] = ways[1, k, g] * without + ways[1, k - 1, g] * falls
                ways[0, 0, g] *= without
                ways[1, 0, g] *= without
        out[i, 0] = shared[0].sum()
        out[i, 1] = shared[1].sum() + 1e-300
        for k in range(2, n_lists + 1):
            out[i, k], out[i, n_lists - 1 + k] = ways[0, k].sum(), ways[1, k].sum()
        mixed = either.sum() - out[i, n_lists] - out[i, -2]
        out[i, -1] = max(mixed, 0.0) / (2.0**n_lists - 2)
    return out


def error_rates(probability: Floats) -> Floats:
    """For each item, the expected false share of the items that are at least as probable."""
    values, place, count = np.unique(-probability, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum((1 + values) * count) / np.cumsum(count))[place])
