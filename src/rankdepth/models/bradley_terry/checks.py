"""Look at a fit vote by vote: log-likelihoods and a predictive check, for any link."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError
from rankdepth.results.bayes import check_table


def check_same_votes(model: Any, votes: Comparisons) -> None:
    """Refuse a model that `observe_votes` has given other votes than these."""
    if "contest_of_row" not in model.named_vars:
        return
    observed = model.rvs_to_values[model["votes"]].data
    if len(model["contest_of_row"].get_value()) == len(votes.a):
        cells = _cells(model).ravel()
        counts = np.bincount(cells, votes.counts.ravel(), 3 * len(observed)).reshape(-1, 3)
        if observed.shape[1] == 2:
            counts = counts[:, :2] + counts[:, 2:] / 2
        if np.allclose(counts, observed):
            return
    raise InputError("The pymc_model was built from other votes than those to be fitted.")


def vote_log_likelihood(model: Any, draws: xr.Dataset, votes: Comparisons, by: str) -> xr.Dataset:
    """The log probability of each vote, or of each rater's votes together."""
    cells, counts = _cells(model).ravel(), votes.counts.ravel()
    if by == "vote":
        picked = np.repeat(cells, counts)
        values = [np.log(chances.ravel()[picked]) for chances in _chances(model, draws)]
        labels = np.arange(len(picked))
    else:
        seen, labels = counts > 0, votes.raters.to_numpy()
        rater = np.repeat(votes.rater_codes('by="rater"'), 3)[seen]
        values = [
            np.bincount(rater, counts[seen] * np.log(chances.ravel()[cells[seen]]))
            for chances in _chances(model, draws)
        ]
    shaped = np.reshape(values, (draws.sizes["chain"], draws.sizes["draw"], -1))
    return xr.Dataset({"votes": (("chain", "draw", by), shaped)}, {by: labels})


def vote_check(
    model: Any, draws: xr.Dataset, votes: Comparisons, rng: np.random.Generator
) -> pd.DataFrame:
    """Set the votes against replicated ones: by pair, by rater and item, by side, and in ties."""
    cells, many = _cells(model), len(votes.raters) > 1
    rater = votes.rater_codes("") if many else np.zeros_like(votes.a)
    _, first, row = np.unique(cells[:, 0] * (rater.max() + 1) + rater, True, True)
    counts = np.column_stack([np.bincount(row, each) for each in votes.counts.T]).astype(np.int64)
    a, b, rater, n = votes.a[first], votes.b[first], rater[first], len(votes.items)
    pair = pd.factorize(np.minimum(a, b) * n + np.maximum(a, b))[0]
    taste, total = pd.factorize(np.append(rater * n + a, rater * n + b))[0], counts.sum(axis=1)

    def statistics(counts: Ints, chances: Floats) -> dict[str, float]:
        lead = chances[:, 0] - chances[:, 1]
        miss = counts[:, 0] - counts[:, 1] - total * lead
        variance = total * (1 - chances[:, 2] - lead**2)
        found = {"scatter of pairs": _scatter(pair, miss * np.sign(b - a), variance)}
        if many:
            both = np.append(miss, -miss), np.tile(variance, 2)
            found["scatter of raters' tastes"] = _scatter(taste, *both)
        if votes.sided:
            found["share won by side a"] = counts[:, 0].sum() / total.sum()
        return found | ({"share of ties": counts[:, 2].sum() / total.sum()} if votes.n_ties else {})

    ours, theirs = [], []
    for each in _chances(model, draws):
        chances = each.ravel()[cells[first]]
        ours.append(statistics(counts, chances))
        theirs.append(statistics(rng.multinomial(total, chances), chances))
    return check_table({k: [[row[k] for row in rows] for rows in (ours, theirs)] for k in ours[0]})


def _scatter(group: Ints, miss: Floats, variance: Floats) -> float:
    """The groups' squared misses, over what chance gives them."""
    return float(np.sum(np.bincount(group, miss) ** 2) / max(variance.sum(), 1e-300))


def _cells(model: Any) -> Ints:
    """By row of the votes and outcome, its place among the contests' three outcomes."""
    code = model["contest_of_row"].get_value().astype(np.int64)[:, None]
    return np.where(code < 0, 3 * ~code + [1, 0, 2], 3 * code + [0, 1, 2])


def _chances(model: Any, draws: xr.Dataset) -> Iterator[Floats]:
    """For each draw, the probabilities of each contest's three outcomes."""
    from rankdepth.inference.uncompiled import evaluate

    node = model["votes"].owner
    for (chances,) in evaluate(model, node.op.dist_params(node)[-1:], draws):
        yield np.pad(chances, ((0, 0), (0, 3 - chances.shape[1])))
