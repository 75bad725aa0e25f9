"""Cross-validate one Elo run, mean Elo and Bradley–Terry on the same votes."""

from dataclasses import replace

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.inference.priors import Priors, as_tables, default_families, from_tables
from rankdepth.pairwise.bradley_terry.accelerator.laplace import posterior_peak
from rankdepth.pairwise.bradley_terry.model import outcome_probabilities
from rankdepth.pairwise.bradley_terry.result import BradleyTerry
from rankdepth.pairwise.bradley_terry.spec import BRADLEY_TERRY_PRIORS, contest_terms
from rankdepth.pairwise.elo.result import Elo
from rankdepth.pairwise.elo.runs import expected_score, pack_votes, play
from rankdepth.results.base import coordinate

METHODS = ("one Elo run", "mean Elo", "Bradley–Terry")
#: Mean Elo averages fewer orders than the result did where a fold would need more updates.
_UPDATES_PER_FOLD = 100_000_000


def cross_validate(elo: Elo, bt: BradleyTerry, folds: int, rng: np.random.Generator) -> xr.Dataset:
    """The log loss of each method's expected score on held-out votes, a tie being half a win.

    Raters are held out whole when there are any. Bradley–Terry is refitted by Laplace's method.
    """
    votes, start = elo.votes, np.array(elo.group("runs")["start"])
    (packed, rows), outcome = pack_votes(votes), votes.single_votes()[1]
    by_rater = len(votes.raters) > 1
    unit = votes.rater_codes("")[rows] if by_rater else np.arange(len(rows))
    folds = min(folds, int(unit.max()) + 1)
    fold = (rng.permutation(unit.max() + 1) % folds)[unit]
    runs = min(elo.settings["runs"], max(10, _UPDATES_PER_FOLD // len(rows)))
    predicted = np.empty((len(METHODS), len(rows)))
    for held in (fold == i for i in range(folds)):
        ratings = play(packed[~held], start, elo.rules, runs, votes.ordered, rng)[0]
        for i, each in enumerate((ratings[0], ratings.mean(axis=0))):
            predicted[i, held] = expected_score(
                each[votes.a[rows[held]]] - each[votes.b[rows[held]]], elo.rules
            )
        counts = np.bincount(rows[~held] * 3 + outcome[~held], minlength=votes.counts.size)
        predicted[2, held] = _bradley_terry(bt, votes, counts.reshape(-1, 3), rows[held], rng)

    score, predicted = np.array([1, 0, 0.5])[outcome], np.clip(predicted, 1e-12, 1 - 1e-12)
    loss = -(score * np.log(predicted) + (1 - score) * np.log1p(-predicted))
    best = loss.mean(axis=1).argmin()
    excess = [np.bincount(unit, own - loss[best] - np.mean(own - loss[best])) for own in loss]
    error = np.sqrt(len(excess[0])) * np.std(excess, axis=1, ddof=1) / len(rows)
    stand_in = bt.has_own_model or bt.priors not in ({}, as_tables(refit_priors(bt)))
    variables = {"log_loss": ("method", loss.mean(axis=1)), "se_of_gap": ("method", error)}
    how = {"folds": folds, "runs": runs, "by_rater": by_rater, "stand_in": stand_in}
    return xr.Dataset(variables | how, {"method": coordinate(METHODS)}).merge(
        _calibration(predicted, score)
    )


def refit_priors(bt: BradleyTerry) -> Priors:
    """The fit's priors, where they are of the families that Laplace's method has."""
    return default_families(BRADLEY_TERRY_PRIORS, from_tables(BRADLEY_TERRY_PRIORS, bt.priors))


def _bradley_terry(
    bt: BradleyTerry, votes: Comparisons, counts: Ints, rows: Ints, rng: np.random.Generator
) -> Floats:
    settings = bt.settings
    spec = bt._spec_for(replace(votes, counts=counts), as_tables(refit_priors(bt)))
    peak, place = posterior_peak(spec), spec.layout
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
