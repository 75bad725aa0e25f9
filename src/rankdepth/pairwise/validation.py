"""Cross-validate one Elo run, mean Elo and Bradley–Terry on the same votes."""

from dataclasses import replace

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.inference.priors import Priors, as_tables, default_families, from_tables
from rankdepth.pairwise.bradley_terry.accelerator.laplace import posterior_peak
from rankdepth.pairwise.bradley_terry.accelerator.sparse import SparsePeak, sparse_peak
from rankdepth.pairwise.bradley_terry.model import outcome_probabilities
from rankdepth.pairwise.bradley_terry.result import BradleyTerry
from rankdepth.pairwise.bradley_terry.spec import BRADLEY_TERRY_PRIORS, PairwiseSpec, contest_terms
from rankdepth.pairwise.elo.result import Elo
from rankdepth.pairwise.elo.runs import expected_score, in_sequence, pack_votes, play
from rankdepth.results.base import coordinate

STATIC, DRIFTING = "Bradley–Terry", "Bradley–Terry with drift"
#: Dated votes are predicted forwards, over this last share of them.
_FORECAST = 0.25
#: Mean Elo averages fewer orders than the result did where a fold would need more updates.
_UPDATES_PER_FOLD = 100_000_000


def cross_validate(elo: Elo, bt: BradleyTerry, folds: int, rng: np.random.Generator) -> xr.Dataset:
    """The log loss of each method's expected score on held-out votes, a tie being half a win.

    Dated votes are predicted from earlier ones only. Otherwise raters are held out whole when there
    are any. Bradley–Terry is refitted by Laplace's method.
    """
    votes, start, home = elo.votes, np.array(elo.group("runs")["start"]), elo.home
    (packed, rows), outcome = pack_votes(votes, bool(home)), votes.single_votes()[1]
    fold = _forward_folds(votes, rows, folds)
    forwards = fold.max() >= 0
    by_rater = len(votes.raters) > 1 and not forwards
    unit = votes.rater_codes("")[rows] if by_rater else np.arange(len(rows))
    if not forwards:
        fold = (rng.permutation(unit.max() + 1) % min(folds, int(unit.max()) + 1))[unit]
    folds, runs = (
        len(set(fold) - {-1}),
        min(elo.settings["runs"], max(10, _UPDATES_PER_FOLD // len(rows))),
    )
    refits = {STATIC: _Refit(bt, False)} | ({DRIFTING: _Refit(bt, True)} if forwards else {})
    methods = ["one Elo run", "mean Elo", *refits]
    predicted = np.empty((len(methods), len(rows)))
    lead = home * (1 - np.asarray(votes.details.get("neutral", np.zeros(len(votes.a))), float))
    for i in np.unique(fold[fold >= 0]):
        held, known = fold == i, fold < i if forwards else fold != i
        ratings = play(packed[known], start, elo.rules, runs, votes.ordered, rng, home=home)[0]
        if forwards and not votes.ordered:
            sequence, own = in_sequence(votes, bool(home))
            earlier = sequence[own < rows[held].min()]
            ratings[0] = play(earlier, start, elo.rules, 1, True, rng, home=home)[0][0]
        for j, each in enumerate((ratings[0], ratings.mean(axis=0))):
            gap = (each[votes.a] - each[votes.b] + lead)[rows[held]]
            predicted[j, held] = expected_score(gap, elo.rules)
        counts = np.bincount(rows[known] * 3 + outcome[known], minlength=votes.counts.size)
        for j, refit in enumerate(refits.values(), 2):
            predicted[j, held] = refit(
                replace(votes, counts=counts.reshape(-1, 3)), rows[held], rng
            )
    predicted, outcome = predicted[:, fold >= 0], outcome[fold >= 0]
    unit = np.unique(unit[fold >= 0], return_inverse=True)[1]

    score, predicted = np.array([1, 0, 0.5])[outcome], np.clip(predicted, 1e-12, 1 - 1e-12)
    loss = -(score * np.log(predicted) + (1 - score) * np.log1p(-predicted))
    best = loss.mean(axis=1).argmin()
    excess = [np.bincount(unit, own - loss[best] - np.mean(own - loss[best])) for own in loss]
    error = np.sqrt(len(excess[0])) * np.std(excess, axis=1, ddof=1) / len(unit)
    stand_in = bt.has_own_model or any(
        as_tables(refit_priors(bt))[n] != p for n, p in bt.priors.items()
    )
    variables = {"log_loss": ("method", loss.mean(axis=1)), "se_of_gap": ("method", error)}
    how = {
        "folds": folds,
        "runs": runs,
        "by_rater": by_rater,
        "stand_in": stand_in,
        "forwards": forwards,
    }
    return xr.Dataset(variables | how, {"method": coordinate(methods)}).merge(
        _calibration(predicted, score)
    )


def refit_priors(bt: BradleyTerry) -> Priors:
    """The fit's priors, where they are of the families that Laplace's method has."""
    return default_families(BRADLEY_TERRY_PRIORS, from_tables(BRADLEY_TERRY_PRIORS, bt.priors))


def _forward_folds(votes: Comparisons, rows: Ints, folds: int) -> Ints:
    """By vote, the block of time in which it is predicted, or −1 if it never is."""
    if not votes.dated:
        return np.full(len(rows), -1)
    times = votes.times("")[rows]
    starts = times[(np.linspace(1 - _FORECAST, 1, folds + 1)[:-1] * len(rows)).astype(int)]
    return np.searchsorted(np.unique(starts[starts > times[0]]), times, "right") - 1


class _Refit:
    """A fit's model, for some of its votes. Calling it gives side a's expected score in `rows`."""

    def __init__(self, bt: BradleyTerry, drift: bool) -> None:
        self.bt, self.drift = bt, drift
        self.last: SparsePeak | None = None

    def __call__(self, votes: Comparisons, rows: Ints, rng: np.random.Generator) -> Floats:
        spec = self.bt._spec_for(votes, as_tables(refit_priors(self.bt)), drift=self.drift)
        if not spec.sparse:
            return _from_draws(self.bt, spec, rows, rng)
        self.last = sparse_peak(spec, self.last)
        win, _, tie = self.last.chances[:, spec.contest[rows]]
        return np.where(spec.swapped[rows], 1 - win - tie / 2, win + tie / 2)


def _from_draws(
    bt: BradleyTerry, spec: PairwiseSpec, rows: Ints, rng: np.random.Generator
) -> Floats:
    settings, votes, peak, place = bt.settings, spec.votes, posterior_peak(spec), spec.layout
    contest = contest_terms(votes, settings["order_effect"], settings["covariates"]).to_numpy()
    needed, back = np.unique(rows, return_inverse=True)
    a, b = votes.a[needed], votes.b[needed]
    design = spec.item_design[a] - spec.item_design[b]
    design[:, : contest.shape[1]] = contest[needed] / spec.units[: contest.shape[1]]
    # Opposite draws cancel most of the Monte Carlo error.
    draws, total = peak.draw(50 if len(needed) < 50_000 else 5, rng), np.zeros(len(needed))
    for effects in (*draws, *(2 * peak.effects - draws)):
        gap = effects[a] - effects[b] + design @ effects[place["term"]]
        win, _, tie = outcome_probabilities(gap, np.exp(effects[place["tie"]]).sum())
        total += win + tie / 2
    return np.asarray(total[back] / (2 * len(draws)))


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
