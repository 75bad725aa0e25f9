"""Look at a fit vote by vote: log-likelihoods and a predictive check, for any link."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.files.cells import as_labels
from rankdepth.errors import InputError
from rankdepth.inference.user_models import in_order
from rankdepth.models.bradley_terry.ordered import Grades
from rankdepth.models.bradley_terry.spec import ORDER_EFFECT
from rankdepth.results.bayes import check_table

_TERMS = (ORDER_EFFECT, "coefficient")


def check_same_votes(model: Any, votes: Comparisons) -> None:
    """Refuse a model that `observe_votes` has given other votes than these."""
    if "contest_of_row" not in model.named_vars:
        return
    observed = model.rvs_to_values[model["votes"]].data
    if len(model["contest_of_row"].get_value()) == len(votes.a):
        cells = _cells(model).ravel()
        counts = np.bincount(cells, votes.counts.ravel(), 3 * len(observed)).reshape(-1, 3)
        if "cut" in model.coords:
            observed = observed @ _grades(model).sides
        elif observed.shape[1] == 2:
            scores = np.where(cells[::3, None] % 3, 1 - votes.scores(), votes.scores())
            won = np.bincount(cells // 3, (votes.counts * scores).ravel(), len(observed))
            counts = np.column_stack([won, counts.sum(axis=1) - won])
        if np.allclose(counts, observed):
            return
    raise InputError("The pymc_model was built from other votes than those to be fitted.")


def own_chances(
    model: Any, draws: xr.Dataset, by_grade: bool = False
) -> tuple[Ints, Bools, Floats]:
    """By row, its contest and whether it is swapped there; and by contest, the mean chances."""
    step = max(draws.sizes["chain"] * draws.sizes["draw"] // 200, 1)
    some = draws.isel(draw=slice(None, None, step))
    if "coefficient" in model.named_vars and model["coefficient"] in model.free_RVs:
        parts = [
            some[n].values.reshape(*some["strength"].shape[:2], -1) for n in _TERMS if n in some
        ]
        some = some.assign(coefficient=(("chain", "draw", "_term"), np.concatenate(parts, -1)))
    some = in_order(some, model.coords)
    total = sum(_chances(model, some, by_grade), np.zeros(1))
    code = model["contest_of_row"].get_value().astype(np.int64)
    return np.where(code < 0, ~code, code), code < 0, total / total.sum(axis=1, keepdims=True)


def won_by_a(
    model: Any, draws: xr.Dataset, votes: Comparisons, rng: np.random.Generator
) -> tuple[xr.Dataset, xr.Dataset]:
    """Vote by vote, whether side a won: replicated for each draw, and as observed.

    Where a is only the winner's column, it is the item that sorts first.
    """
    rows, outcome = votes.single_votes()
    side = ((votes.a > votes.b) & (not votes.sided))[rows].astype(np.int64)
    cells, labels = _cells(model)[rows, side], {"vote": np.arange(len(rows))}
    won = [rng.random(len(rows)) < own.ravel()[cells] for own in _chances(model, draws)]
    shaped = np.reshape(won, (draws.sizes["chain"], draws.sizes["draw"], -1)).astype(np.int8)
    return (
        xr.Dataset({"a_won": (("chain", "draw", "vote"), shaped)}, labels),
        xr.Dataset({"a_won": ("vote", (outcome == side).astype(np.int8))}, labels),
    )


def vote_log_likelihood(model: Any, draws: xr.Dataset, votes: Comparisons, by: str) -> xr.Dataset:
    """The log probability of each vote, or of each rater's or group's votes together."""
    cells, counts = _cells(model).ravel(), votes.counts.ravel()
    if graded := "cut" in model.coords:
        grades, (contest, swapped) = _grades(model), np.divmod(cells[::3], 3)
        own = grades.places(np.where(swapped, -1, 1) * votes.details["grade"].to_numpy())
        cells = np.repeat(contest * len(grades.values) + own, 3)
    if by == "vote":
        picked = np.repeat(cells, counts)
        values = [np.log(chances.ravel()[picked]) for chances in _chances(model, draws, graded)]
        labels = np.arange(len(picked))
    else:
        seen, rater = counts > 0, np.repeat(votes.cluster_codes(by, f"by={by!r}"), 3)[counts > 0]
        labels = as_labels(votes.details[by].cat.categories).to_numpy()
        values = [
            np.bincount(rater, counts[seen] * np.log(chances.ravel()[cells[seen]]))
            for chances in _chances(model, draws, graded)
        ]
    shaped = np.reshape(values, (draws.sizes["chain"], draws.sizes["draw"], -1))
    return xr.Dataset({"votes": (("chain", "draw", by), shaped)}, {by: labels})


def vote_check(
    model: Any, draws: xr.Dataset, votes: Comparisons, by: str | None, rng: np.random.Generator
) -> pd.DataFrame:
    """Set the votes against replicated ones: by pair, by rater and item, by side, and in ties.

    `by` gives in their place the scatter of tastes over all raters or groups, and in each.
    """
    cells, name, many = _cells(model), by or "rater", by or len(votes.raters) > 1
    rater = votes.cluster_codes(name, f"by={by!r}") if many else np.zeros_like(votes.a)
    _, first, row = np.unique(cells[:, 0] * (rater.max() + 1) + rater, True, True)
    counts = np.column_stack([np.bincount(row, each) for each in votes.counts.T]).astype(np.int64)
    a, b, rater, n = votes.a[first], votes.b[first], rater[first], len(votes.items)
    pair = pd.factorize(np.minimum(a, b) * n + np.maximum(a, b))[0]
    taste, total = pd.factorize(np.append(rater * n + a, rater * n + b))[0], counts.sum(axis=1)
    owner = np.zeros(taste.max() + 1, np.int64)
    owner[taste] = np.tile(rater, 2)

    def statistics(counts: Ints, chances: Floats) -> dict[str, float]:
        lead = chances[:, 0] - chances[:, 1]
        miss = counts[:, 0] - counts[:, 1] - total * lead
        variance = total * (1 - chances[:, 2] - lead**2)
        found = {"scatter of pairs": _scatter(pair, miss * np.sign(b - a), variance)}
        if many:
            both = np.append(miss, -miss), np.tile(variance, 2)
            found[f"scatter of {name}s' tastes"] = _scatter(taste, *both)
        if by:
            squares = np.bincount(owner, np.bincount(taste, both[0]) ** 2)
            each = squares / np.maximum(2 * np.bincount(rater, variance), 1e-300)
            names = (f"scatter in {by} {label}" for label in votes.details[by].cat.categories)
            return dict([found.popitem(), *zip(names, each, strict=True)])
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


def _grades(model: Any) -> Grades:
    return Grades(np.array(model.coords["outcome"], float))


def _chances(model: Any, draws: xr.Dataset, by_grade: bool = False) -> Iterator[Floats]:
    """For each draw, the probabilities of each contest's three outcomes, or of its grades."""
    from rankdepth.inference.uncompiled import evaluate

    node = model["votes"].owner
    for (chances,) in evaluate(model, node.op.dist_params(node)[-1:], draws):
        if "cut" in model.coords:
            yield chances if by_grade else chances @ _grades(model).sides
        else:
            yield np.pad(chances, ((0, 0), (0, 3 - chances.shape[1])))
