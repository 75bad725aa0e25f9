"""What a fit is to do: which ends, which lists against which, and with which forms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rankdepth.data.rankings import Rankings
from rankdepth.data.references import in_rows, with_references
from rankdepth.data.shared_ties import SharedTies
from rankdepth.errors import InputError, check_choice
from rankdepth.inference.user_models import UserModel, is_function
from rankdepth.models.depth.doubts import related_groups
from rankdepth.models.depth.ends import Cut, agrees_at_far_end, uncut, without_far_end
from rankdepth.models.depth.forms import built_in_forms
from rankdepth.models.depth.own import ALONE, built, is_of, own_form, picks_in
from rankdepth.models.depth.picks import DepthOptions, Picks
from rankdepth.models.depth.target import Form

ENDS = ("top", "bottom")


class Part(NamedTuple):
    """One list against its reference, or all the lists that the user's model takes together."""

    cut: Cut
    picks: Picks
    forms: list[Form]


@dataclass(frozen=True)
class Plan:
    """The lists, and the models that may describe them."""

    ties: SharedTies
    options: DepthOptions
    #: The user's models by name. One that is called `ALONE` takes the built-in ones' place.
    own: Mapping[str, UserModel]
    #: The floor that the user's models take, if any.
    own_floor: float | None
    #: Whether every model can be built for other lists: cut, reversed, or in the other direction.
    adapts: bool
    _camps: dict[str, list[list[str]]] = field(default_factory=dict, init=False)

    @property
    def alone(self) -> bool:
        """Whether the user's model is the only one."""
        return ALONE in self.own

    @property
    def one_model(self) -> bool:
        """Whether nothing is weighed."""
        return self.alone or (self.options.one_cliff and not self.own)

    @property
    def names_changepoint(self) -> bool:
        """Whether one cliff was asked for by name, so that K is its changepoint."""
        return self.one_model and self.options.one_cliff

    def facing(self, end: str) -> Rankings:
        """The lists that are fitted, with this end first."""
        return self.ties.others.reversed() if end == "bottom" else self.ties.others

    def camps(self, end: str) -> list[list[str]]:
        """Of three or more lists, those that agree among themselves at an end."""
        if end not in self._camps:
            lists = self.facing(end)
            self._camps[end] = related_groups(lists) if lists.names[2:] else []
        return self._camps[end]

    def apart(self, end: str) -> set[str]:
        """The lists that agree with no other, where some do. They would only blur a consensus."""
        alone = {camp[0] for camp in self.camps(end) if not camp[1:]}
        return alone if len(alone) < len(self.camps(end)) else set()

    def ends(self, asked: str) -> tuple[str, ...]:
        """The ends to fit. By default the bottom is one of them if most lists agree there."""
        check_choice("end", asked, ("auto", *ENDS, "both"))
        if asked == "both" and not all(map(is_function, self.own.values())):
            raise InputError(_ONE_ONLY)
        if asked == "both" and (n := self.ties.others.n_items) < 8:
            raise InputError(f"Both ends need at least 8 items, and the lists have {n}.")
        if asked != "auto":
            return ENDS if asked == "both" else (asked,)
        if not self.adapts or self.facing("top").partial:
            return ENDS[:1]
        apart = self.apart("top") and self.apart("top") & self.apart("bottom")
        pairs = with_references(self.facing("top"), self.options.reference, apart)
        far = [agrees_at_far_end(pair) for pair in pairs if pair.names[1] not in apart]
        return ENDS if np.mean(far) >= 0.5 else ENDS[:1]

    def parts(self, end: str) -> list[Part]:
        """The models of one end, each of which is fitted by itself."""
        lists = self.facing(end)
        reference = self.options.reference
        if self.alone and lists.names[2:]:
            return [self._part(with_reference_first(lists, reference), reference)]
        pairs = with_references(lists, reference, self.apart(end))
        return [self._part(pair, pair.names[0]) for pair in pairs]

    def _part(self, lists: Rankings, reference: str | None) -> Part:
        cut = without_far_end(lists) if self.adapts else uncut(lists)
        picks = self.options.picks(with_references(cut.lists, reference), *self.options.kinds[0])
        kinds = [] if self.alone else self.options.kinds
        own = [own_form(n, f, cut.lists, picks, self.own_floor) for n, f in self.own.items()]
        in_whole = tuple(each._replace(item=cut.kept[each.item]) for each in picks.lists)
        forms = built_in_forms(picks, kinds, self.one_model) + own
        return Part(cut, replace(picks, lists=in_whole), forms)


_ONE_ONLY = (
    "A pm.Model is of one end and one reference. For both, give a function from the lists to a "
    "model."
)


def plan_for(
    rankings: Rankings,
    options: DepthOptions,
    own: Mapping[str, UserModel],
    named_reference: bool,
    floor: float | None,
) -> Plan:
    """Where the user named no reference, a model that has its own keeps it."""
    finished = not all(map(is_function, own.values()))
    # A finished model holds its own picks, from which nothing can be taken out.
    ties = SharedTies.none(rankings) if finished else SharedTies.of(rankings)
    own_floor = floor if ALONE in own else options.floor
    lists = with_reference_first(ties.others, options.reference)
    adapts = not finished
    both_ways = options.reference not in (None, *rankings.names)
    if finished and both_ways and named_reference:
        raise InputError(_ONE_ONLY)
    for name, function in own.items():
        if lists.names[2:] and name != ALONE:
            lists = with_references(lists, options.reference)[0]
        model = built(function, lists)
        adapts &= picks_in(model) is not None
        if not named_reference and (fixed := _own_reference(function, model, lists, options)):
            options = replace(options, reference=fixed)
    return Plan(ties, options, own, own_floor, adapts)


def with_reference_first(lists: Rankings, reference: str | None) -> Rankings:
    """The lists as a function of the user's takes them."""
    first = lists.names.index(reference) if reference in lists.names else 0
    return in_rows(lists, [first, *(row for row in range(len(lists.names)) if row != first)])


def _own_reference(
    function: UserModel, model: object, lists: Rankings, options: DepthOptions
) -> str | None:
    """The one list that this model can have as its reference, if it is so bound."""

    def serves(model: object, lists: Rankings, reference: str | None) -> bool:
        return is_of(model, options.picks(with_references(lists, reference), "cliff", "noise"))

    served = next((name for name in lists.names if serves(model, lists, name)), None)
    if lists.names[2:] or not is_function(function):
        return served
    swapped = in_rows(lists, [1, 0])
    follows = served == lists.names[0] and serves(built(function, swapped), swapped, lists.names[1])
    return None if follows else served
