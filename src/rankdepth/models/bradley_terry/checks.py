"""Look at a fit vote by vote: log-likelihoods and a predictive check, for any link."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.labels import as_labels
from rankdepth.data.lineups import Lineups
from rankdepth.errors import InputError
from rankdepth.inference.user_models import in_order
from rankdepth.models.ratings.links import Davidson, Grades, Link, Margins
from rankdepth.models.ratings.predictors import ORDER_EFFECT
from rankdepth.models.ratings.structure import Cells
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
            observed = observed @ link_in(model).sides
        elif observed.shape[1] == 2:
            scores = np.where(cells[::3, None] % 3, 1 - votes.scores(), votes.scores())
            won = np.bincount(cells // 3, (votes.counts * scores).ravel(), len(observed))
            counts = np.column_stack([won, counts.sum(axis=1) - won])
            counts *= observed.sum() / counts.sum() if "share" in votes.details else 1
        if np.allclose(counts, observed):
            return
    raise InputError("The pymc_model was built from other votes than those to be fitted.")


def own_chances(model: Any, draws: xr.Dataset) -> tuple[Ints, Bools, Floats]:
    """By row, its contest and whether it is swapped there; and by contest, the mean chances."""
    step = max(draws.sizes["chain"] * draws.sizes["draw"] // 400, 1)
    some = model_draws(model, draws.isel(draw=slice(None, None, step)))
    total = sum(model_chances(model, some), np.zeros(1))
    code = model["contest_of_row"].get_value().astype(np.int64)
    return np.where(code < 0, ~code, code), code < 0, total / total.sum(axis=1, keepdims=True)


def model_draws(model: Any, draws: xr.Dataset) -> xr.Dataset:
    """A result's draws as the user's model has them."""
    if "coefficient" in model.named_vars and model["coefficient"] in model.free_RVs:
        shape = draws["strength"].shape[:2]
        parts = [draws[name].values.reshape(*shape, -1) for name in _TERMS if name in draws]
        draws = draws.assign(coefficient=(("chain", "draw", "_term"), np.concatenate(parts, -1)))
    return in_order(draws, model.coords)


def won_by_a(
    model: Any, draws: xr.Dataset, votes: Comparisons, rng: np.random.Generator
) -> tuple[xr.Dataset, xr.Dataset]:
    """Vote by vote, whether side a won: replicated for each draw, and as observed.

    Where a is only the winner's column, it is the item that sorts first.
    """
    rows, outcome = votes.single_votes()
    side = ((votes.teams.a > votes.teams.b) & (not votes.sided))[rows].astype(np.int64)
    cells = _cells(model)[rows, side]
    labels = {"vote": np.arange(len(rows))}
    won = [rng.random(len(rows)) < own.ravel()[cells] for own in _chances(model, draws)]
    shaped = np.reshape(won, (draws.sizes["chain"], draws.sizes["draw"], -1)).astype(np.int8)
    return (
        xr.Dataset({"a_won": (("chain", "draw", "vote"), shaped)}, labels),
        xr.Dataset({"a_won": ("vote", (outcome == side).astype(np.int8))}, labels),
    )


def vote_log_likelihood(model: Any, draws: xr.Dataset, votes: Comparisons, by: str) -> xr.Dataset:
    """The log probability of each vote, or of each rater's or group's votes together."""
    cells = _cells(model).ravel()
    counts = votes.counts.ravel()
    link = link_in(model)
    chances_of = _chances
    if isinstance(link, Grades):
        contest, swapped = np.divmod(cells[::3], 3)
        chances_of = model_chances
        own = link.places(np.where(swapped, -1, 1) * link.sizes(votes))
        cells = np.repeat(contest * len(link.values) + own, 3)
    if by == "vote":
        picked = np.repeat(cells, counts)
        values = [np.log(chances.ravel()[picked]) for chances in chances_of(model, draws)]
        labels = np.arange(len(picked))
    else:
        seen = counts > 0
        rater = np.repeat(votes.cluster_codes(by, f"by={by!r}"), 3)[counts > 0]
        labels = as_labels(votes.details[by].cat.categories).to_numpy()
        values = [
            np.bincount(rater, counts[seen] * np.log(chances.ravel()[cells[seen]]))
            for chances in chances_of(model, draws)
        ]
    shaped = np.reshape(values, (draws.sizes["chain"], draws.sizes["draw"], -1))
    return xr.Dataset({"votes": (("chain", "draw", by), shaped)}, {by: labels})


def vote_check(
    model: Any, draws: xr.Dataset, votes: Comparisons, by: str | None, rng: np.random.Generator
) -> pd.DataFrame:
    """Set the votes against replicated ones: by pair, by rater and item, by side, and in ties.

    `by` gives in their place the scatter of tastes over all raters or groups, and in each.
    """
    cells = _cells(model)
    name = by or "rater"
    many = by or len(votes.raters) > 1
    rater = votes.cluster_codes(name, f"by={by!r}") if many else np.zeros(len(votes.a), np.int64)
    _, first, row = np.unique(cells[:, 0] * (rater.max() + 1) + rater, True, True)
    counts = np.column_stack([np.bincount(row, each) for each in votes.counts.T]).astype(np.int64)
    a = votes.teams.a[first]
    b = votes.teams.b[first]
    rater = rater[first]
    total = counts.sum(axis=1)
    pair = pd.factorize(np.minimum(a, b) * (max(a.max(), b.max()) + 1) + np.maximum(a, b))[0]
    tastes = Cells.of(Lineups.of(votes.a[first], votes.b[first]), rater)
    by_cell = tastes.lineups.matrix()

    def statistics(counts: Ints, chances: Floats) -> dict[str, float]:
        lead = chances[:, 0] - chances[:, 1]
        miss = counts[:, 0] - counts[:, 1] - total * lead
        variance = total * (1 - chances[:, 2] - lead**2)
        found = {"scatter of pairs": _scatter(pair, miss * np.sign(b - a), variance)}
        squares = (by_cell @ miss) ** 2
        chance = abs(by_cell) @ variance
        if many:
            found[f"scatter of {name}s' tastes"] = squares.sum() / max(chance.sum(), 1e-300)
        if by:
            each = np.bincount(tastes.cluster, squares)
            each /= np.maximum(np.bincount(tastes.cluster, chance), 1e-300)
            names = (f"scatter in {by} {label}" for label in votes.details[by].cat.categories)
            return dict([found.popitem(), *zip(names, each, strict=True)])
        if votes.sided:
            found["share won by side a"] = counts[:, 0].sum() / total.sum()
        if votes.n_ties:
            found["share of ties"] = counts[:, 2].sum() / total.sum()
        return found

    ours = []
    theirs = []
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


def link_in(model: Any) -> Link:
    """The outcomes of a model that `observe_votes` was called in, as a built-in link has them."""
    if "cut" not in model.coords:
        return Davidson(len(model.coords["outcome"]) == 3)
    return (Margins if "margin_step" in model.named_vars else Grades)(
        np.array(model.coords["outcome"], float)
    )


def model_chances(model: Any, draws: xr.Dataset) -> Iterator[Floats]:
    """For each draw, the probabilities by contest and outcome."""
    from rankdepth.inference.uncompiled import evaluate

    node = model["votes"].owner
    return (chances for (chances,) in evaluate(model, node.op.dist_params(node)[-1:], draws))


def _chances(model: Any, draws: xr.Dataset) -> Iterator[Floats]:
    """The same, of a win, a loss and a tie."""
    sides = link_in(model).sides
    return (chances @ sides for chances in model_chances(model, draws))
