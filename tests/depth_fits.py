"""Lists and fits that the tests of the depth share."""

from functools import cache

from helpers import QUIET, doubts_allowed

import rankdepth as rd

STRONG = {"n_items": 2000, "n_real": 200, "effect": ("norm", 3.5, 1)}
FADE = rd.simulate.effects(**STRONG, correlation=0.3, random_seed=1)
#: One direction, at the top: half the work or less.
ONE_WAY = {"reference": "reference", "end": "top"}


def fitted(lists, **options):
    with doubts_allowed():
        return rd.bayes_depth(lists, **QUIET | options)


def tops_of(lists, lengths):
    ranks = zip(lists.ranks.items(), lengths, strict=True)
    tops = {name: own.sort_values().index[:length] for (name, own), length in ranks}
    return rd.Rankings.from_orders(tops, n_items=lists.n_items)


@cache
def fade_fit():
    return rd.bayes_depth(FADE.data, **QUIET)


def assert_covers(fit, truth, end=None):
    low, high = fit.k_interval(0.999, end=end)
    assert low <= truth <= high
    assert fit.k_interval(end=end)[1] < 1.5 * truth
