"""Why an item's Elo rating differs from its Bayesian one."""

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats
from rankdepth.classical.elo.result import Elo
from rankdepth.classical.elo.runs import ELO_SCALE, Setting, pack_votes, play
from rankdepth.data.comparisons import Comparisons
from rankdepth.models.bradley_terry.approximate import peak_strengths
from rankdepth.models.bradley_terry.spec import pairwise_spec

CAUSES = ("order", "model", "shrinkage", "step")
#: A prior that hardly shrinks, and still keeps an unbeaten item finite.
_FLAT = {"scale": {"mu": 1.5, "sigma": 0.001}}
#: With fewer votes, Elo has not carried an item from its start at any usual step.
_FEW_VOTES = 30
_RUNS, _UPDATES = 200, 100_000_000


def causes(elo: Elo, used: Floats, bayes: Floats, plain: bool, seed: int) -> pd.DataFrame:
    """By item, the Elo rating that was `used` less the Bayesian one, and its parts.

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
        "order": (used, shuffled.mean(axis=0)),
        "model": (shrunk, bayes),
        "shrinkage": (_plain_fit(votes, bool(home), _FLAT), shrunk),
    }
    left = _gap(used, bayes)
    table = pd.DataFrame({"difference": left})
    for cause, pair in ends.items():
        gap = _gap(*pair)
        table[cause] = part = np.clip(left, np.minimum(gap, 0), np.maximum(gap, 0))
        left = left - part
    held_back = (votes.votes_by_item < _FEW_VOTES) & (left * (bayes - bayes.mean()) < 0)
    table["shrinkage"] += left * held_back
    return table.assign(step=left * ~held_back)


def _gap(first: Floats, second: Floats) -> Floats:
    return np.asarray(first - second - np.mean(first - second))


def _plain_fit(
    votes: Comparisons, home: bool, priors: dict[str, dict[str, float]] | None
) -> Floats:
    """Ratings from a model that sees what Elo sees: ties as half wins, and any home advantage."""
    spec = pairwise_spec(votes, home, False, [], None, priors, False, ties="half")
    return peak_strengths(spec) * ELO_SCALE
