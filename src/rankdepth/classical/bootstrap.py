"""Kendall's τ between two leaderboards, with a bootstrap interval over datasets."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Floats, Ints, equal_tails, vector_kernel
from rankdepth.data.scores import Aggregate, Scores, trimmed
from rankdepth.display.text import show_p
from rankdepth.errors import check_count, check_seed, counted
from rankdepth.findings import Caveat, Finding, Warn
from rankdepth.ranks import average_ranks, kendall_tau
from rankdepth.results.base import Estimate
from rankdepth.results.scores import ScoresResult, chosen_conditions, pair_places

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEW_DATASETS = 5
#: The random permutations behind a p-value, where there are too many to try them all.
_PERMUTATIONS = 999


class RankSensitivity(ScoresResult):
    """How far the leaderboards of two or more conditions agree."""

    kind = "rank_sensitivity"
    short_name = "bootstrap"
    title = "Rank sensitivity"

    @property
    def tau(self) -> float:
        """Kendall's τ-b: 1 for the same order, −1 for its reverse."""
        return float(self.group("pairs")["tau"][0])

    def tau_interval(
        self, probability: float = 0.95, *, first: Any = None, second: Any = None
    ) -> tuple[float, float]:
        """A percentile interval of τ, over resamples of the datasets."""
        draws = self.group("bootstrap")["tau"].values[self._pair(first, second)[2]]
        low, high = pd.Series(draws).quantile(equal_tails(probability))
        return float(low), float(high)

    @property
    def rho(self) -> float:
        """Spearman's ρ."""
        return float(self.group("pairs")["rho"][0])

    @property
    def agg(self) -> str:
        """How each model's scores were aggregated."""
        return str(self.settings["agg"])

    @property
    def table(self) -> pd.DataFrame:
        """Both ranks of each model, the largest move first."""
        return self.moves()

    @property
    def pairs(self) -> pd.DataFrame:
        """For each pair of conditions: τ, its interval, ρ, and the resamples that had no τ.

        `p_noise` is the p-value of "the condition does not matter".
        """
        names = pd.DataFrame(self._pairs, columns=["first", "second"])
        return names.join(self.group("pairs").to_dataframe().reset_index(drop=True))

    def moves(self, first: Any = None, second: Any = None) -> pd.DataFrame:
        """`table` for any pair. `delta_rank` is the second rank minus the first."""
        a, b, _ = self._pair(first, second)
        ranks = self.group("leaderboards")["rank"].values
        names = self.conditions
        columns = {
            "model": self._models,
            f"rank_{names[a]}": ranks[a],
            f"rank_{names[b]}": ranks[b],
        }
        table = pd.DataFrame(columns | {"delta_rank": ranks[b] - ranks[a]})
        return table.sort_values(
            "delta_rank", key=lambda move: -move.abs(), kind="stable", ignore_index=True
        )

    def summary(self) -> pd.DataFrame:
        """`table` for two conditions, and `pairs` for more."""
        return self.table if len(self._pairs) == 1 else self.pairs

    @property
    def answer(self) -> str:
        pairs = self.pairs.sort_values("tau", kind="stable")
        row = pairs.astype(object).iloc[0]
        table = self.moves(*self._pairs[pairs.index[0]])
        between = f"between {row['first']!r} and {row['second']!r}"
        if np.isnan(row["tau"]):
            return f"All models tie under one condition, so τ {between} is not defined."
        lead = ""
        if len(pairs) > 1:
            lead = f"Of the {len(pairs)} pairs of conditions, this one agrees least. "
        numbers = (
            f"Kendall's τ = {row['tau']:.2f}, 95% interval {row['tau_low']:.2f} to "
            f"{row['tau_high']:.2f}"
        )
        if not (moved := int((table["delta_rank"] != 0).sum())):
            return f"The ranking is the same {between} ({numbers}). {lead}".strip()
        model, before, after, _ = table.astype(object).iloc[0]
        beyond = (
            "by more than noise would cause"
            if row["p_noise"] <= 0.05
            else "and a permutation test of the whole ranking cannot tell that from noise"
        )
        verdict = f"{beyond} ({show_p(row['p_noise'], 0.001)})"
        if row["p_noise"] > 0.05 and self.group("input").sizes["dataset"] < 8:
            verdict = "on too few datasets for a permutation test to tell that from noise"
        return (
            f"The ranking differs {between} ({numbers}), {verdict}. "
            f"{lead}{moved} of the {len(table)} models move, and none further than {model!r}, "
            f"from rank {before:g} to {after:g}."
        )

    def _caveats(self) -> list[Finding]:
        if (self.pairs["tau"] > self.pairs["tau_high"]).any():
            return [
                Caveat.TAU_ABOVE_INTERVAL(
                    "τ lies above its own interval, because resampling adds noise, which lowers "
                    "τ among close models."
                )
            ]
        return []

    @property
    def methods(self) -> str:
        how = {"trimmed_mean": "25% trimmed mean"}.get(self.agg, self.agg)
        if self.scores.separate_suites:
            return (
                f"Models were ranked within each suite by the {how} of their scaled scores. "
                "Rankings were compared by Kendall's τ-b, with a 95% percentile interval from "
                f"{self.settings['n_bootstrap']:,} resamples of each suite. The p-value is from a "
                "permutation test that dealt the datasets between the suites."
            )
        return (
            f"Models were ranked within each condition by the {how} of their scaled scores over "
            "the datasets. Rankings were compared by Kendall's τ-b, with a 95% percentile "
            f"interval from {self.settings['n_bootstrap']:,} resamples of the datasets, shared by "
            "the conditions. The p-value is from a permutation test that swapped the conditions "
            "within datasets."
        )

    def plot(
        self, first: Any = None, second: Any = None, *, figsize: tuple[float, float] = (6.5, 6.5)
    ) -> "Figure":
        """Each model's rank under one condition against its rank under the other."""
        from rankdepth.display.sensitivity_figures import rank_scatter

        a, b, pair = self._pair(first, second)
        row = self.pairs.iloc[pair]
        table = self.moves(first, second).set_index("model")
        title = (
            f"{(table['delta_rank'] != 0).sum()} of {len(table)} models move: τ = {row['tau']:.2f} "
            f"(95% interval {row['tau_low']:.2f} to {row['tau_high']:.2f}), by "
            f"{self.agg.replace('_', ' ')}"
        )
        ranks = table.iloc[:, :2].set_axis(["x", "y"], axis=1)
        return rank_scatter(title, ranks, (self.conditions[a], self.conditions[b]), figsize)

    def tables(self) -> dict[str, pd.DataFrame]:
        ranks = self.group("leaderboards").to_dataframe()
        return {"summary": self.summary(), "leaderboards": ranks}

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        least = self._pairs[self.pairs.sort_values("tau", kind="stable").index[0]]
        return {"figure": lambda: self.plot(*least)}

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        bounds = np.nanquantile(self.group("bootstrap")["tau"][0], equal_tails(probability))
        return {"tau": Estimate(self.tau, *bounds)}

    def _headline(self) -> dict[str, Any]:
        return {
            "tau": self.tau,
            "tau_interval": self.tau_interval(),
            "rho": self.rho,
            "table": self.table,
            "pairs": self.pairs,
        }


def rank_sensitivity(
    scores: Scores,
    first: Any = None,
    second: Any = None,
    *,
    agg: Aggregate = "trimmed_mean",
    n_bootstrap: int = 1000,
    drop_incomplete: bool = False,
    random_seed: int | None = 0,
) -> RankSensitivity:
    """Compare the observed leaderboards of two conditions, or of all pairs of them.

    Parameters
    ----------
    scores : Scores
        The benchmark.
    first, second : optional
        The two conditions. If none is named, all are used.
    agg : {"trimmed_mean", "mean", "median"}
        How a model's scores on the datasets are combined. The trimmed mean drops 25% at each end.
    n_bootstrap : int
        The number of resamples of the datasets behind τ's interval.
    drop_incomplete : bool
        Whether to drop datasets that a condition lacks, and then models with a missing score.
    random_seed : int or None
        The seed. None draws a fresh one.

    Returns
    -------
    RankSensitivity

    Examples
    --------
    >>> import rankdepth as rd
    >>> scores = rd.simulate.benchmark(random_seed=1).data
    >>> len(rd.rank_sensitivity(scores, 0, 1).table)
    10
    """
    scores = chosen_conditions(scores, first, second)
    apart = scores.separate_suites
    scores = scores.complete(drop_incomplete)
    scaled = scores.scaled
    seed = check_seed(random_seed)
    n_conditions, n_models, n = scaled.shape
    cut = trimmed(agg, n)
    n_bootstrap = check_count("n_bootstrap", n_bootstrap)
    size = n_bootstrap * max(n_conditions * n_models, n)
    limits.check_limit("resampled values", size, limits.DENSE_VALUES, "Use fewer resamples.")
    rng = np.random.default_rng(seed)
    if apart:
        tables = [own[:, ~np.isnan(own[0])] for own in scaled]
        n = min(own.shape[1] for own in tables)
        means = np.array(
            [
                resampled_aggregates(own, trimmed(agg, own.shape[1]), n_bootstrap, rng)
                for own in tables
            ]
        )
    else:
        means = resampled_aggregates(scaled.reshape(-1, n), cut, n_bootstrap, rng)
        means = means.reshape(n_conditions, n_models, -1)
    ranks = np.array([average_ranks(own) for own in means[..., 0]])

    pairs = pair_places(n_conditions)
    taus = np.array([kendall_tau(means[a].T, means[b].T) for a, b in pairs])
    defined = [own[~np.isnan(own)] for own in taus[:, 1:]]
    bounds = np.array(
        [np.quantile(own, [0.025, 0.975]) if len(own) else [np.nan] * 2 for own in defined]
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        rho = np.corrcoef(ranks)
    undefined = np.isnan(taus[:, 1:]).sum(axis=1)
    columns = {"tau": taus[:, 0], "tau_low": bounds[:, 0], "tau_high": bounds[:, 1]}
    columns |= {"rho": np.array([rho[pair] for pair in pairs]), "undefined_resamples": undefined}
    columns["p_noise"] = np.array(
        [
            _deal_test(tables[a], tables[b], tau, agg, rng)
            if apart
            else _swap_test(scaled[a], scaled[b], tau, cut, rng)
            for (a, b), tau in zip(pairs, taus[:, 0], strict=True)
        ]
    )
    dims = ("condition", "model")
    groups = {
        "pairs": xr.Dataset({name: ("pair", values) for name, values in columns.items()}),
        "bootstrap": xr.Dataset({"tau": (("pair", "resample"), taus[:, 1:])}),
        "leaderboards": xr.Dataset(
            {"score": (dims, means[..., 0]), "rank": (dims, ranks)},
            {dim: scores.cells[dim].values for dim in dims},
        ),
    }
    doubts = []
    if n < _FEW_DATASETS:
        doubts.append(
            Warn.FEW_DATASETS(
                f"With only {counted(n, 'dataset')}, fewer than {_FEW_DATASETS}, the bootstrap "
                "interval is unreliable."
            )
        )
    if np.isnan(taus[:, 0]).any():
        doubts.append(
            Warn.TAU_UNDEFINED(
                "All models tie under one condition, so τ and ρ are not defined there, and are NaN."
            )
        )
    elif undefined.any():
        doubts.append(
            Warn.TAU_UNDEFINED(
                f"In {undefined.max():,} of {n_bootstrap:,} resamples all models tie, so τ is not "
                "defined. The interval leaves them out."
            )
        )
    settings = {"agg": agg, "n_bootstrap": n_bootstrap, "random_seed": seed}
    return RankSensitivity.build(scores, groups, settings, doubts)


def resampled_aggregates(scores: Floats, cut: int, count: int, rng: np.random.Generator) -> Floats:
    """Each row's aggregate: first as observed, and then in resamples of the columns."""
    n = scores.shape[1]
    picks = np.vstack([np.arange(n), rng.integers(n, size=(count, n))])
    cells = (picks * len(picks) + np.arange(len(picks))[:, None]).ravel()
    return _aggregates(scores, np.bincount(cells, minlength=picks.size).reshape(n, -1), n, cut)


def _deal_test(
    first: Floats, second: Floats, tau: float, agg: str, rng: np.random.Generator
) -> float:
    """The p-value of "the suite does not matter", by dealing the datasets into two anew."""
    both = np.hstack([first, second])
    sizes = (first.shape[1], second.shape[1])
    dealt = rng.random((sum(sizes), _PERMUTATIONS)).argsort(axis=0) < sizes[0]
    parts = zip((dealt, ~dealt), sizes, strict=True)
    taus = kendall_tau(
        *(_aggregates(both, own.astype(int), n, trimmed(agg, n)).T for own, n in parts)
    )
    return _permutation_p(tau, taus, exact=False)


def _swap_test(
    first: Floats, second: Floats, tau: float, cut: int, rng: np.random.Generator
) -> float:
    """The p-value of "the condition does not matter", by swapping conditions within datasets."""
    n = first.shape[1]
    exact = n < 10
    if exact:
        # The bits of the numbers below 2ⁿ are all the ways to swap.
        swaps = (np.arange(2**n) >> np.arange(n)[:, None]) & 1
    else:
        swaps = rng.integers(2, size=(n, _PERMUTATIONS))
    both = np.hstack([first, second])
    times = np.vstack([swaps, 1 - swaps])
    taus = kendall_tau(*(_aggregates(both, own, n, cut).T for own in (times, 1 - times)))
    return _permutation_p(tau, taus, exact)


def _permutation_p(tau: float, permuted: Floats, exact: bool) -> float:
    """The share of permutations with a τ that is as low as the observed one, or undefined.

    Unless they are `exact`, and so include the observed data, those count as one more.
    """
    if np.isnan(tau):
        return np.nan
    as_low = np.sum(~(permuted > tau + 1e-9))
    return as_low / len(permuted) if exact else (as_low + 1) / (len(permuted) + 1)


def _aggregates(scores: Floats, times: Ints, n: int, cut: int) -> Floats:
    # Rounding keeps models tied whose sums differ only by the order of their terms.
    return _trimmed_means(scores, scores.argsort(axis=1), times.astype(float), n, cut).round(12)


@vector_kernel
def _trimmed_means(scores: Floats, order: Ints, times: Floats, n: int, cut: int) -> Floats:
    """Each row's trimmed mean in each resample, of n scores, with score d `times[d]` times.

    A row is sorted once. A resample then only moves the places that each score fills.
    """
    resamples = times.shape[1]
    means = np.zeros((len(scores), resamples))
    low = float(cut)
    high = float(n - cut)
    for row in range(len(scores)):
        filled = np.zeros(resamples)
        total = means[row]
        for dataset in order[row]:
            share = scores[row, dataset] / (high - low)
            own = times[dataset]
            for i in range(resamples):
                before = filled[i]
                filled[i] = before + own[i]
                total[i] += share * max(min(filled[i], high) - max(before, low), 0.0)
    return means
