"""From the sampled forms of one end to its posterior: each list's curve, and their median depth."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.models.depth.draws import FormDraws, NoAgreement, draws_of
from rankdepth.models.depth.forms import Weighed, average, direction_weights
from rankdepth.models.depth.plan import Part, Plan
from rankdepth.models.depth.posterior import Curve, Mixture, median_list, spoken


class FittedPart(NamedTuple):
    """A part, and what became of its forms."""

    part: Part
    weighed: list[Weighed]
    #: The probability of a cliff, among all the built-in shapes.
    p_cliff: float


class FittedList(NamedTuple):
    """One list's posterior."""

    name: str
    of: FittedPart
    mixture: Mixture
    curve: Curve
    #: K by draw, among the items that were fitted.
    depth: Ints

    @property
    def no_agreement(self) -> Floats:
        """By draw, whether chance explains all the picks."""
        return (self.curve.total < 1) & (self.depth == 0)


class FittedEnd(NamedTuple):
    """One end's posterior."""

    end: str
    lists: list[FittedList]
    #: By draw, the list that speaks for all: one of two directions, or the median of more lists.
    speaker: Ints
    unrelated: list[str]

    @property
    def depth(self) -> Ints:
        """K by draw."""
        return spoken(self.speaker, [each.depth for each in self.lists])


def part_seed(part: Part, seed: int) -> list[int]:
    """It rests on the picks, so the lists' order and names do not change a draw."""
    picks = np.concatenate([part.picks.joined("low"), part.picks.joined("width")])
    return [seed, int.from_bytes(hashlib.sha256(picks.tobytes()).digest()[:8])]


def averaged(
    plan: Plan, end: str, parts: Sequence[FittedPart], shape: tuple[int, int], seed: int
) -> FittedEnd:
    """Each list's K is the same function of its draws, whichever form they are of."""
    lists = []
    keys = []
    for fitted in parts:
        key = part_seed(fitted.part, seed)
        form, form_draw = average(fitted.weighed, shape, np.random.default_rng(key))
        for each, name in enumerate(fitted.part.picks.names):
            mixture = Mixture(_forms(fitted, each), form, form_draw)
            curve = mixture.curve()
            depth = _changepoint(mixture) if plan.names_changepoint else curve.depth()
            lists.append(FittedList(name, fitted, mixture, curve, depth))
            keys.append(key)
    facing = plan.facing(end)
    camps = plan.camps(end)
    unrelated = [each.name for each in lists if [each.name] in camps and np.median(each.depth) == 0]
    order = sorted(range(len(lists)), key=keys.__getitem__)
    rng = np.random.default_rng(seed)
    if len(lists) == len(facing.names) == 2:
        speaker = rng.choice(
            order, np.prod(shape), p=direction_weights([lists[i].of.weighed for i in order])
        )
    else:
        speakers = [i for i in order if lists[i].name not in unrelated] or order
        depths = np.transpose([lists[i].depth for i in speakers])
        last = np.array([lists[i].mixture.stages.last for i in speakers])
        speaker = np.array(speakers)[median_list(depths, last, rng)]
    return FittedEnd(end, lists, speaker, unrelated)


def _forms(fitted: FittedPart, each: int) -> list[FormDraws]:
    """One for each form, and the last for no agreement. A form with no chains has no draws."""
    stages = fitted.part.picks.lists[each]
    none = NoAgreement(xr.Dataset(), stages)
    sampled = [w.chains and draws_of(w.chains.variables, stages, each) for w in fitted.weighed]
    return [*(form or none for form in sampled), none]


def _changepoint(mixture: Mixture) -> Ints:
    return mixture.forms[0].values("changepoint", mixture.form_draw)[:, 0].astype(np.int64)
