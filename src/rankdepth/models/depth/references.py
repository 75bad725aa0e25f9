"""Set each list against its reference, and turn a user's options into the model's."""

from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from rankdepth import limits
from rankdepth.arrays import Floats, Ints, count_ahead
from rankdepth.data.penalties import Stages, observe_stages
from rankdepth.data.rankings import Rankings, check_rankings
from rankdepth.errors import InputError, check_choice, check_number
from rankdepth.inference.priors import PriorOverrides, Priors, resolve_priors
from rankdepth.models.depth.spec import DEPTH_PRIORS, FLOOR, NOISE_FLOOR, SHAPES, TAILS, DepthSpec

CONSENSUS, BOTH = "consensus", "both"


@dataclass(frozen=True)
class DepthOptions:
    """The choices that define a depth model, checked."""

    #: A list's name, BOTH, or None for the consensus of the other lists.
    reference: str | None
    tail: str
    floor: float
    strays: bool
    priors: Priors
    shape: str = "cliff"

    @property
    def weighed(self) -> bool:
        """Whether the fit chooses between the three answers. A named cliff and tail does not."""
        return self.shape != "cliff" or self.tail == "auto"

    @property
    def forms(self) -> list[tuple[str, str]]:
        """The shapes and tails that the fit may use."""
        every = product(SHAPES, TAILS)
        return [(s, t) for s, t in every if self.shape in (s, "auto") and self.tail in (t, "auto")]

    def both_ways(self, rankings: Rankings) -> bool:
        """Whether each of two lists is the other's reference."""
        return self.reference is not None and self.reference not in rankings.names

    def modelled(self, rankings: Rankings) -> list[str]:
        """The lists that get a depth."""
        if self.both_ways(rankings):
            return list(rankings.names[::-1])
        return [name for name in rankings.names if name != self.reference]

    def spec(self, rankings: Rankings, cut: int | None = None) -> DepthSpec:
        """The model of the lists' top end, within the first `cut` places if that is given."""
        lists = tuple(self._stages(rankings, name, cut) for name in self.modelled(rankings))
        (shape, tail), names = self.forms[0], tuple(self.modelled(rankings))
        options = self.priors, self.floor, self.strays, tail == "background"
        return DepthSpec(lists, *options, names, shape, directions=self.both_ways(rankings))

    def _stages(self, rankings: Rankings, name: str, cut: int | None) -> Stages:
        own = rankings.names.index(name)
        if self.reference is None:
            others = [i for i in range(len(rankings.names)) if i != own]
            reference = count_ahead(log_rank_product(rankings, others))
            named = np.any([rankings.ahead[i] < rankings.n_ranked[i] for i in others], axis=0)
            n_ranked = int(named.sum())
        else:
            row = 1 - own if self.both_ways(rankings) else rankings.names.index(self.reference)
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
    shape: str = "cliff",
) -> DepthOptions:
    """Check the options that `bayes_depth` and `build_depth_model` share."""
    check_rankings(rankings)
    check_choice("tail", tail, (*TAILS, "auto"))
    check_choice("shape", shape, (*SHAPES, "auto"))
    reference = rankings.names[0] if reference is None else reference
    check_choice("reference", reference, (*rankings.names, CONSENSUS, BOTH))
    pooled = None if reference in rankings.names else reference
    if pooled == CONSENSUS and len(rankings.names) < 3:
        raise InputError("A consensus needs three or more lists. Name one list as the reference.")
    if pooled == BOTH and len(rankings.names) > 2:
        raise InputError('The reference "both" is for two lists. Name one, or use "consensus".')
    resolved = resolve_priors(DEPTH_PRIORS, priors)
    if resolved["depth"].dist != DEPTH_PRIORS["depth"].dist:
        if shape == "fade":
            raise InputError("Only a cliff takes a prior 'depth' of another family.")
        shape = "cliff"
    default = NOISE_FLOOR if (shape, tail) == ("cliff", "noise") else FLOOR
    floor = default if floor is None else check_number("floor", floor, 0, 1e6)
    reference = None if pooled == CONSENSUS else reference
    options = DepthOptions(reference, tail, floor, bool(strays), resolved, shape)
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


class Setting(NamedTuple):
    """What a fit decides for the user's model, and the lists alone cannot tell it."""

    cut: int | None = None
    floor: float | None = None
    length: int = 0


#: Set while a fit calls the user's function.
SETTING: ContextVar[Setting] = ContextVar("setting", default=Setting())  # noqa: B039


def one_model(
    rankings: Rankings,
    reference: str | None,
    tail: str,
    floor: float | None,
    strays: bool,
    priors: PriorOverrides,
    shape: str,
) -> DepthSpec:
    """The picks for a single PyMC model, which cannot weigh several or pool two."""
    setting = SETTING.get()
    floor = setting.floor if floor is None else floor
    options = depth_options(rankings, reference, tail, floor, strays, priors, shape)
    if options.forms[1:] or options.both_ways(rankings):
        raise InputError(
            'One PyMC model has one shape, one tail and one reference, so "auto" and "both" do '
            "not apply. Give those to bayes_depth."
        )
    return replace(options.spec(rankings, setting.cut), length=setting.length)
