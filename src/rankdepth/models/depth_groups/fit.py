"""The depth of each group's lists: from a mapping of rankings to a result."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.data.covariates import covariate_columns
from rankdepth.data.labels import lookalike_warnings
from rankdepth.data.rankings import Rankings, check_rankings
from rankdepth.errors import InputError, check_seed, listing
from rankdepth.findings import Finding, Warn
from rankdepth.inference.arguments import padded
from rankdepth.models.depth.fit import bayes_depth
from rankdepth.models.depth.result.depth import BayesDepth
from rankdepth.models.depth_groups.difference import common_end, depth_in
from rankdepth.models.depth_groups.population import fit_population, pooled_pmfs
from rankdepth.models.depth_groups.result import GroupDepths, not_estimable
from rankdepth.results.base import coordinate
from rankdepth.results.by_group import fit_each

#: From this many groups on, their depths are pooled.
MANY = 10


def depth_by_group(
    groups: Mapping[Any, Rankings],
    *,
    covariates: pd.DataFrame | None = None,
    pool: bool | None = None,
    client: Any = None,
    **options: Any,
) -> GroupDepths:
    """The depth in each group, and whether one group's is greater than another's.

    A group that cannot be fitted gets a row that says why.

    Parameters
    ----------
    groups : mapping of Rankings
        Each group's lists, as `read_ranking_groups` gives them.
    covariates : DataFrame, optional
        A row for each group, indexed by its name, of numbers or categories. `effects()` then gives
        their effects on log K.
    pool : bool, optional
        Whether the groups are a sample of one population, so that each learns from the others. By
        default they are if there are ten or more.
    client : distributed.Client or str, optional
        As for `by_group`.
    **options
        Those of `bayes_depth`.

    Returns
    -------
    GroupDepths

    Examples
    --------
    >>> import rankdepth as rd
    >>> groups = rd.read_ranking_groups("examples/simulated_markers.csv", group="cluster")
    >>> rd.depth_by_group(groups).p_deeper("T cells", "B cells")  # doctest: +SKIP
    """
    if isinstance(groups, Mapping):
        for lists in groups.values():
            check_rankings(lists)
    seed = check_seed(options.pop("random_seed", 0))
    shown = options.pop("progressbar", True)
    if pool and options.get("pymc_model") is not None:
        raise InputError("Pooling needs the prior of K, which your own model does not tell.")
    if covariates is not None:
        # The table is checked before any group is fitted.
        _columns(covariates, list(groups))
    fits = fit_each(bayes_depth, groups, options | {"random_seed": seed}, shown, client)
    done = {name: fit for name, fit in fits.items() if isinstance(fit, BayesDepth)}
    if pool is None:
        pool = len(done) >= MANY and options.get("pymc_model") is None
    if len(done) < 2 or not (pool or covariates is not None):
        return GroupDepths.of(fits, random_seed=seed)

    end = common_end(list(done.values()))
    depths = [depth_in(fit, end) for fit in done.values()]
    table = (
        pd.DataFrame(index=list(done)) if covariates is None else _columns(covariates, list(done))
    )
    p_zero = next(iter(done.values())).priors.get("depth", {}).get("p_zero", 0.5)
    population = fit_population(depths, table, p_zero, seed)
    nodes = population.sample.groups
    doubts = []
    if covariates is not None:
        labels = {"covariate": coordinate(table.columns)}
        nodes["covariates"] = xr.Dataset({"value": (("row", "covariate"), table.values)}, labels)
        doubts += _few_depths(sum(0 < each.quantiles()[0] < np.inf for each in depths), table)
    if pool:
        pmfs = dict(zip(done, pooled_pmfs(population), strict=True))
        size = max(map(len, pmfs.values()))
        rows = [padded(pmfs.get(name, np.zeros(1)), size) for name in fits]
        nodes["pooled"] = xr.Dataset({"k_pmf": (("row", "k"), rows)})
    return GroupDepths.of(fits, nodes, [*population.sample.findings, *doubts], random_seed=seed)


def _columns(covariates: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """The covariates as numbers, with a row for each of these groups."""
    if not isinstance(covariates, pd.DataFrame) or covariates.empty:
        raise InputError("covariates must be a DataFrame with a row for each group.")
    wanted = set(map(str, names))
    naming = [c for c, cells in covariates.items() if wanted <= set(cells.map(str))]
    if naming and not wanted <= set(covariates.index.map(str)):
        covariates = covariates.reset_index(drop=covariates.index.name is None).set_index(naming[0])
    table, absent = covariate_columns(pd.Index(names), covariates, "group")
    if absent:
        lacking = sorted(wanted - set(covariates.index.map(str)))
        raise InputError(f"The group covariates have no row for {listing(lacking)}.")
    for name, cells in covariates.select_dtypes(exclude="number").items():
        for alike in lookalike_warnings(cells.dropna().unique(), f"values of {name!r}"):
            raise InputError(f"{alike.text} Spell them alike, or more distinctly.")
    if table.empty or len(flat := table.columns[table.nunique() == 1]):
        which = listing(covariates.columns if table.empty else flat)
        raise InputError(f"The covariate {which} is the same in every group, so it has no effect.")
    if tangled := not_estimable(table):
        raise InputError(
            f"The effects of {listing(tangled)} cannot be told apart in these "
            f"{len(names):,} groups. Leave out a covariate that follows from the others."
        )
    return table


def _few_depths(count: int, table: pd.DataFrame) -> list[Finding]:
    if count >= table.shape[1] + 3:
        return []
    said = f"Only {count} of the groups have a depth, so the effects rest much on their priors."
    return [Warn.FEW_DEPTHS(said)]


def compare_two(first: BayesDepth, second: BayesDepth) -> GroupDepths:
    """Two fits as two groups, named for their lists where those differ."""
    if first.definition != second.definition:
        raise InputError(
            f"The two depths do not compare: one is {first.definition}, and the other is "
            f"{second.definition}. Fit both in the same way."
        )
    if first.ends[0] != second.ends[0] and first.k and second.k:
        raise InputError("The two depths are of a different end, so they do not compare.")
    names = [" and ".join(each.rankings.names) for each in (first, second)]
    names = names if len(set(names)) == 2 else ["first", "second"]
    return GroupDepths.of(dict(zip(names, (first, second), strict=True)))


GroupDepths.compares = BayesDepth, BayesDepth, compare_two
