"""Set each list against its reference, and turn a user's options into the model's."""

from dataclasses import dataclass

import numpy as np

from rankdepth import limits
from rankdepth.arrays import Floats, Ints, count_ahead
from rankdepth.data.rankings import Rankings, check_rankings
from rankdepth.depth.penalties import Stages, observe_stages
from rankdepth.depth.stages.spec import DEPTH_PRIORS, FLOORS, DepthSpec
from rankdepth.errors import InputError, check_choice, check_number
from rankdepth.inference.priors import PriorOverrides, Priors, resolve_priors

CONSENSUS = "consensus"


@dataclass(frozen=True)
class DepthOptions:
    """The choices that define a depth model, checked."""

    #: A list's name, or None for the consensus of the other lists.
    reference: str | None
    tail: str
    floor: float
    strays: bool
    priors: Priors

    def modelled(self, rankings: Rankings) -> list[str]:
        """The lists that get a depth."""
        return [name for name in rankings.names if name != self.reference]

    def spec(self, rankings: Rankings, cut: int | None = None) -> DepthSpec:
        """The model of the lists' top end, within the first `cut` places if that is given."""
        lists = tuple(self._stages(rankings, name, cut) for name in self.modelled(rankings))
        background, names = self.tail == "background", tuple(self.modelled(rankings))
        return DepthSpec(lists, self.priors, self.floor, self.strays, background, names)

    def _stages(self, rankings: Rankings, name: str, cut: int | None) -> Stages:
        own = rankings.names.index(name)
        if self.reference is None:
            others = [i for i in range(len(rankings.names)) if i != own]
            reference = count_ahead(log_rank_product(rankings, others))
            named = np.any([rankings.ahead[i] < rankings.n_ranked[i] for i in others], axis=0)
            n_ranked = int(named.sum())
        else:
            row = rankings.names.index(self.reference)
            reference, n_ranked = rankings.ahead[row], rankings.n_ranked[row]
        counts = (n_ranked, rankings.n_ranked[own])
        return observe_stages(reference, rankings.ahead[own], rankings.n_items, counts, cut)


def depth_options(
    rankings: Rankings,
    reference: str | None,
    tail: str,
    floor: float | None,
    strays: bool,
    priors: PriorOverrides,
) -> DepthOptions:
    """Check the options that `bayes_depth` and `build_depth_model` share."""
    check_rankings(rankings)
    check_choice("tail", tail, FLOORS)
    reference = rankings.names[0] if reference is None else reference
    check_choice("reference", reference, (*rankings.names, CONSENSUS))
    if reference not in rankings.names and len(rankings.names) < 3:
        raise InputError("A consensus needs three or more lists. Name one list as the reference.")
    options = DepthOptions(
        reference if reference in rankings.names else None,
        tail,
        FLOORS[tail] if floor is None else check_number("floor", floor, 0, 1e6),
        bool(strays),
        resolve_priors(DEPTH_PRIORS, priors),
    )
    n_stages = sum(rankings.n_ranked[rankings.names.index(n)] for n in options.modelled(rankings))
    advice = "Use window_depth, or give only the top of each list, with n_items."
    limits.check_limit("stages over all lists", n_stages, limits.BAYES_STAGES, advice)
    return options


def log_rank_product(rankings: Rankings, rows: list[int]) -> Floats:
    """The mean log rank of each item in these lists. Tied items get their middle rank."""
    total = np.zeros(len(rankings.items), np.int64)
    for row in rows:
        ahead: Ints = rankings.ahead[row]
        sizes = np.bincount(ahead)[ahead]
        sizes[ahead == rankings.n_ranked[row]] = rankings.n_items - rankings.n_ranked[row]
        # Summing whole numbers keeps the result free of the order of the lists.
        total += np.round(np.log(ahead + (sizes + 1) / 2) * 2**36).astype(np.int64)
    return total / 2**36 / len(rows)
