"""Why an item's Elo rating differs from its Bayesian one."""

import numpy as np
import pandas as pd

from rankdepth.arrays import Bools, Floats
from rankdepth.classical.elo.result import Elo
from rankdepth.classical.elo.runs import ELO_SCALE, Setting, pack_votes, play
from rankdepth.data.comparisons import Comparisons
from rankdepth.inference.priors import resolve_priors
from rankdepth.models.bradley_terry.laplace import estimate_peak
from rankdepth.models.bradley_terry.spec import BRADLEY_TERRY_PRIORS, Options, pairwise_spec
from rankdepth.models.ratings.terms import STRENGTH

CAUSES = ("order", "model", "shrinkage", "step")
#: A prior that hardly shrinks, and still keeps an unbeaten item finite.
_FLAT = {"scale": {"mu": 1.5, "sigma": 0.001}}
#: With fewer votes, Elo has not carried an item from its start at any usual step.
_FEW_VOTES = 30
#: Mean Elo is taken over so many shuffled orders, or as many as these updates allow.
_RUNS = 200
_UPDATES = 100_000_000


def causes(
    elo: Elo, used: Floats, bayes: Floats, among: Bools, plain: bool, seed: int
) -> pd.DataFrame:
    """For the items `among` all, the Elo rating `used` less the Bayesian one, and its parts.

    Each cause in turn takes as much as removing it would close, and never more than is left. So
    the parts add up, and none cancels another. What remains is the step's.
    """
    votes, home = elo.votes, elo.home
    shuffled = elo.group("runs")["rating"].values[int(votes.ordered) :]
    if len(shuffled) < (runs := int(np.clip(_UPDATES // votes.n_votes, 10, _RUNS))):
        given = pack_votes(votes, bool(home))[0], np.array(elo.group("runs")["start"]), elo.rules
        shuffled = play(*given, Setting.of(votes, home), runs, False, np.random.default_rng(seed))[
            0
        ]
    shrunk = bayes if plain else _plain_fit(votes, bool(home), None)
    ends = {
        "order": (used, shuffled.mean(axis=0) / team_size(votes)),
        "model": (shrunk, bayes),
        "shrinkage": (_plain_fit(votes, bool(home), _FLAT), shrunk),
    }
    left = _gap(used[among], bayes[among])
    table = pd.DataFrame({"difference": left})
    for cause, (one, other) in ends.items():
        gap = _gap(one[among], other[among])
        table[cause] = part = np.clip(left, np.minimum(gap, 0), np.maximum(gap, 0))
        left = left - part
    held_back = (votes.votes_by_item < _FEW_VOTES)[among] & (
        left * (bayes - bayes.mean())[among] < 0
    )
    table["shrinkage"] += left * held_back
    return table.assign(step=left * ~held_back)


def team_size(votes: Comparisons) -> float:
    """The mean size of a side. Elo takes the members' mean, which widens its ratings so much."""
    return float(np.abs(votes.lineups.signs).sum(axis=1).mean() / 2) if votes.has_teams else 1.0


def _gap(first: Floats, second: Floats) -> Floats:
    return np.asarray(first - second - np.mean(first - second))


def _plain_fit(
    votes: Comparisons, home: bool, priors: dict[str, dict[str, float]] | None
) -> Floats:
    """Ratings from a model that sees what Elo sees: ties as half wins, and any home advantage."""
    options = Options(home, covariates=[], tie_model="half")
    spec = pairwise_spec(votes, options, resolve_priors(BRADLEY_TERRY_PRIORS, priors))
    return estimate_peak(spec).centre.effects[STRENGTH] * ELO_SCALE
