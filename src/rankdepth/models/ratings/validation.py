"""Cross-validate one Elo run, mean Elo and a Bayesian model on the same votes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.classical.elo.result import Elo
from rankdepth.classical.elo.runs import (
    Setting,
    expected_score,
    in_sequence,
    leads,
    pack_votes,
    play,
)
from rankdepth.data.comparisons import Comparisons
from rankdepth.models.ratings.strengths import StrengthResult
from rankdepth.results.base import coordinate

#: Dated votes are predicted forwards, over this last share of them.
_FORECAST = 0.25
_NORMAL = ("Normal", "LogNormal")
#: Mean Elo averages fewer orders than the result did where a fold would need more updates.
_UPDATES_PER_FOLD = 100_000_000


def cross_validate(
    elo: Elo,
    bt: StrengthResult,
    folds: int,
    rng: np.random.Generator,
    report: Callable[[float], None],
) -> xr.Dataset:
    """The log loss of each method's expected score on held-out votes, a tie being half a win.

    Dated votes are predicted from earlier ones only. Otherwise raters are held out whole when there
    are any, or else groups when there are many. The Bayesian model is refitted by Laplace's method,
    and one of the user's by NUTS. `report` hears the share of the folds that is done.
    """
    votes = elo.votes
    start = np.array(elo.group("runs")["start"])
    home = elo.home
    packed, rows = pack_votes(votes, bool(home))
    outcome = votes.single_votes()[1]
    fold = _forward_folds(votes, rows, folds)
    forwards = bool(fold.max() >= 0)
    by_rater = len(votes.raters) > 1 and not forwards
    many = "group" in votes.details and votes.details["group"].nunique() >= 2 * folds
    by_group = many and not by_rater and not forwards
    unit = np.arange(len(rows))
    if by_rater or by_group:
        unit = votes.cluster_codes("rater" if by_rater else "group", "")[rows]
    if not forwards:
        fold = (rng.permutation(unit.max() + 1) % min(folds, int(unit.max()) + 1))[unit]
    folds = len(set(fold) - {-1})
    runs = min(elo.settings["runs"], max(10, _UPDATES_PER_FOLD // len(rows)))
    refits = bt._refits(forwards)
    methods = ["one Elo run", "mean Elo", *refits]
    predicted = np.empty((len(methods), len(rows)))
    given = start, elo.rules, Setting.of(votes, home)
    for done, i in enumerate(np.unique(fold[fold >= 0])):
        report(done / folds)
        held = fold == i
        known = fold < i if forwards else fold != i
        ratings = play(packed[known], *given, runs, votes.ordered, rng)[0]
        if forwards and not votes.ordered:
            sequence, own = in_sequence(votes, bool(home))
            earlier = sequence[own < rows[held].min()]
            ratings[0] = play(earlier, *given, 1, True, rng)[0][0]
        for j, each in enumerate((ratings[0], ratings.mean(axis=0))):
            predicted[j, held] = expected_score(leads(votes, each, home)[rows[held]], elo.rules)
        counts = np.bincount(rows[known] * 3 + outcome[known], minlength=votes.counts.size)
        for j, refit in enumerate(refits.values(), 2):
            predicted[j, held] = refit(
                replace(votes, counts=counts.reshape(-1, 3)), rows[held], rng
            )
    predicted = predicted[:, fold >= 0]
    score = votes.scores()[rows, outcome][fold >= 0]
    unit = np.unique(unit[fold >= 0], return_inverse=True)[1]

    predicted = np.clip(predicted, 1e-12, 1 - 1e-12)
    loss = -(score * np.log(predicted) + (1 - score) * np.log1p(-predicted))
    best = loss.mean(axis=1).argmin()
    excess = [np.bincount(unit, own - loss[best] - np.mean(own - loss[best])) for own in loss]
    error = np.sqrt(len(excess[0])) * np.std(excess, axis=1, ddof=1) / len(unit)
    stand_in = bt.has_own_model and bt._function is None
    stand_in |= any(p["dist"] not in _NORMAL for p in bt.priors.values())
    variables = {"log_loss": ("method", loss.mean(axis=1)), "se_of_gap": ("method", error)}
    how = {
        "folds": folds,
        "runs": runs,
        "by_rater": by_rater,
        "by_group": by_group,
        "stand_in": stand_in,
        "forwards": forwards,
    }
    return xr.Dataset(variables | how, {"method": coordinate(methods)}).merge(
        _calibration(predicted, score)
    )


def _forward_folds(votes: Comparisons, rows: Ints, folds: int) -> Ints:
    """By vote, the block of time in which it is predicted, or −1 if it never is."""
    if not votes.dated:
        return np.full(len(rows), -1)
    times = votes.times("")[rows]
    starts = times[(np.linspace(1 - _FORECAST, 1, folds + 1)[:-1] * len(rows)).astype(int)]
    return np.searchsorted(np.unique(starts[starts > times[0]]), times, "right") - 1


def _calibration(predicted: Floats, score: Floats) -> xr.Dataset:
    """The favourite's predicted and observed score, in ten bins."""
    sums = np.empty((3, len(predicted), 10))
    for i, own in enumerate(predicted):
        favourite = np.maximum(own, 1 - own)
        observed = 0.5 + np.sign(own - 0.5) * (score - 0.5)
        bins = ((favourite - 0.5) * 20).astype(np.int64)
        sums[:, i] = [np.bincount(bins, weights, 10) for weights in (None, favourite, observed)]
    means = sums[1:] / np.where(sums[0] > 0, sums[0], np.nan)
    named = {"votes": sums[0], "predicted": means[0], "observed": means[1]}
    return xr.Dataset({name: (("method", "bin"), values) for name, values in named.items()})
