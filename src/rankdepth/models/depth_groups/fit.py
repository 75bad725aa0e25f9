"""The depth of each group's lists: from a mapping of rankings to a result."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.data.rankings import Rankings, check_rankings
from rankdepth.errors import InputError, check_seed, listing
from rankdepth.models.depth.fit import bayes_depth
from rankdepth.models.depth.result import BayesDepth
from rankdepth.models.depth_groups.population import kept, pooled_pmfs
from rankdepth.models.depth_groups.result import GroupDepths, pmf_of
from rankdepth.results.each_group import fit_each

#: From this many groups on, their depths are pooled.
MANY = 10


def depth_by_group(
    groups: Mapping[Any, Rankings], *, pool: bool | None = None, **options: Any
) -> GroupDepths:
    """The depth in each group, and whether one group's is greater than another's.

    A group that cannot be fitted gets a row that says why.

    Parameters
    ----------
    groups : mapping of Rankings
        Each group's lists, as `read_ranking_groups` gives them.
    pool : bool, optional
        Whether the groups are a sample of one population, so that each learns from the others. By
        default they are if there are ten or more.
    **options
        Those of `bayes_depth`. Here there are no `other_floors`, and `method` is "importance"
        unless you set `tune` or `target_accept`.

    Returns
    -------
    GroupDepths

    Examples
    --------
    >>> import rankdepth as rd
    >>> groups = rd.read_ranking_groups("examples/simulated_markers.csv", group="cluster")
    >>> rd.depth_by_group(groups).p_deeper("T cells", "B cells")  # doctest: +SKIP
    """
    if unknown := options.keys() - inspect.signature(bayes_depth).parameters.keys():
        raise InputError(f"Unknown option {listing(sorted(unknown))}.")
    for lists in groups.values() if isinstance(groups, Mapping) else ():
        check_rankings(lists)
    seed, shown = check_seed(options.pop("random_seed", 0)), options.pop("progressbar", True)
    chained = any(options.get(name) for name in ("tune", "target_accept", "pymc_model"))
    options = {"method": "nuts" if chained else "importance"} | options
    options["other_floors"] = () if options.get("other_floors") is None else options["other_floors"]
    fits = fit_each(
        partial(bayes_depth, **options, random_seed=seed, progressbar=False), groups, shown
    )
    done = {i: fit for i, fit in enumerate(fits.values()) if isinstance(fit, BayesDepth)}
    nodes, own_priors = {}, any(fit.has_own_model for fit in done.values())
    if pool and own_priors:
        raise InputError("Pooling needs the prior of K, which your own model does not tell.")
    if (len(done) >= MANY and not own_priors if pool is None else pool) and len(done) > 1:
        pmfs, sample = pooled_pmfs(list(done.values()), list(map(pmf_of, done.values())), seed)
        table = np.zeros((len(fits), max(map(len, pmfs))))
        for row, pmf in zip(done, pmfs, strict=True):
            table[row, : len(pmf)] = pmf
        nodes = sample.groups | {"posterior": kept(sample.posterior)}
        nodes["pooled"] = xr.Dataset({"k_pmf": (("row", "k"), table)})
        return GroupDepths.of(fits, nodes, sample.diagnostics.warnings, random_seed=seed)
    return GroupDepths.of(fits, random_seed=seed)


def compare_two(first: BayesDepth, second: BayesDepth) -> GroupDepths:
    """Two fits as two groups, named for their lists where those differ."""
    for name in ("floor", "end"):
        if first.settings[name] != second.settings[name]:
            raise InputError(f"The two depths have a different {name}, so they do not compare.")
    names = [" and ".join(each.rankings.names) for each in (first, second)]
    names = names if len(set(names)) == 2 else ["first", "second"]
    return GroupDepths.of(dict(zip(names, (first, second), strict=True)))


GroupDepths.compares = BayesDepth, BayesDepth, compare_two
