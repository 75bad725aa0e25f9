"""Whether ballots that share a rater, or a time, also share a departure from the others."""

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats, Ints
from rankdepth.data.ballots import Ballots
from rankdepth.errors import listing
from rankdepth.findings import Ask, use
from rankdepth.inference.priors import Priors
from rankdepth.models.plackett_luce.laplace import posterior_peak

#: So many standard deviations add tastes, which a few ballots a rater can hardly show and which
#: cost a fit little.
_TASTES = 1.0
#: It takes far more to stop a run and ask about drift.
_DRIFT = 4.0


def have_tastes(ballots: Ballots) -> bool:
    """Whether one rater's ballots are more alike than those of different raters."""
    if "rater" not in ballots.details:
        return False
    rater = pd.factorize(ballots.details["rater"])[0]
    return 0 < rater.max() < len(rater) - 1 and _likeness(ballots, rater) > _TASTES


def ask_if_changing(ballots: Ballots, priors: Priors) -> None:
    """Ballots have no model of drift, so ask where the late ones clearly have another leader."""
    if "time" not in ballots.details:
        return
    share = ballots.details["time"].rank(method="min").to_numpy() / (len(ballots.size) + 1)
    period = (4 * share).astype(np.int64)
    if not period.any() or _likeness(ballots, period) < _DRIFT:
        return
    late = ballots.take(period == period.max())
    peak = posterior_peak(late, priors)
    overall = ballots.items[posterior_peak(ballots, priors).effects.argmax()]
    if overall not in late.items:
        return
    now = int(peak.effects.argmax())
    lead = np.zeros(len(late.items))
    lead[now] += 1
    lead[late.items.get_loc(overall)] -= 1
    if lead @ peak.effects > 2 * np.sqrt(lead @ peak.precision.solve(lead[:, None], 0)[:, 0]):
        raise Ask.CHANGING_BALLOTS(
            f"Strengths change over time: {listing([overall])} leads over all ballots, and "
            f"{listing([late.items[now]])} in the last quarter of them. For one period, keep only "
            "its ballots.",
            use("For the averages over all time", drift=False),
        )


def _likeness(ballots: Ballots, cluster: Ints) -> float:
    """How far the clusters' summed misses pass those of ballots dealt out at random, in sd."""
    misses = _misses(ballots)
    rng = np.random.default_rng(0)

    def scatter(own: Ints) -> float:
        cell = pd.factorize(np.repeat(own, ballots.size) * len(ballots.items) + ballots.item)[0]
        return float(np.sum(np.bincount(cell, misses) ** 2))

    count = int(np.clip(2e6 / len(misses), 20, 200))
    null = [scatter(rng.permutation(cluster)) for _ in range(count)]
    return float((scatter(cluster) - np.mean(null)) / (np.std(null) + 1e-9))


def _misses(ballots: Ballots) -> Floats:
    """By entry, how much lower it stands on its ballot than its item and its rivals usually do."""
    ballot = np.repeat(np.arange(len(ballots.size)), ballots.size)
    size = ballots.size[ballot]
    place = np.arange(len(ballot)) - ballots.starts[ballot]
    level = np.minimum(ballots.levels[0] - ballots.starts[ballot], ballots.n_ranked[ballot])
    level += ballots.has_worst[ballot] & (place == size - 1)
    misses = (pd.Series(level).groupby(ballot).rank().to_numpy() - (size + 1) / 2) / size
    for _ in range(3):
        for key in (ballots.item, ballot):
            misses = misses - (np.bincount(key, misses) / np.bincount(key))[key]
    return np.asarray(misses * np.sqrt(ballots.weight)[ballot])
