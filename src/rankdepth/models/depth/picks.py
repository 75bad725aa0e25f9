"""The lists as the model sees them: each one's picks, the options, and the grid of a curve."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from scipy.special import rel_entr

from rankdepth import limits
from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.data.rankings import Rankings, check_rankings
from rankdepth.data.references import BOTH, CONSENSUS, stages_of, with_references
from rankdepth.errors import InputError, check_choice, check_number
from rankdepth.inference.priors import PriorOverrides, Priors, resolve_priors
from rankdepth.inference.splines import SHIFT
from rankdepth.models.depth.priors import DEPTH_PRIORS

SHAPES = ("cliff", "fade")
TAILS = ("noise", "background")
#: The strength that parts a head from its background.
FLOOR = 5.0
#: The paper's own cliff has a lower one.
_CLIFF_FLOOR = 1.0
N_KNOTS = 12
#: A curve's grid holds the spline's knots, so a cubic through it is the spline itself.
_GRID = 4 * (N_KNOTS - 3) + 1
#: A list with fewer distinct ranks than this, and far larger ties, is only the other's reference.
_COARSE = 100
#: The shares of the remaining items, below one of which a penalty counts as small.
_SMALL = (0.02, 0.06, 0.15, 0.35)


@dataclass(frozen=True, eq=False)
class Picks:
    """One end of one or more lists, each against its reference, for one form of the model."""

    lists: tuple[Stages, ...]
    names: tuple[str, ...]
    shape: str
    tail: str
    floor: float
    strays: bool
    priors: Priors
    #: Whether the user named the floor, so that a fit must not change it.
    own_floor: bool = False
    #: Whether the model is only for compiling. It then has a background's variables even over
    #: noise, where they have no effect, so that one program serves both tails.
    template: bool = False

    @property
    def coords(self) -> dict[str, Any]:
        """The labels of the dimensions, for `pm.Model`."""
        return {
            "list": self.names,
            "curve_stage": self.curve_stage.tolist(),
            "depth": range(self.n_stages + 1),
            "pick": range(sum(len(stages.low) for stages in self.lists)),
        }

    @property
    def log_stage(self) -> Floats:
        """Where a curve is given: even steps of log((stage + 4) / 5), from 0 at the first stage."""
        return np.linspace(0, np.log((max(self.n_stages, 2) + SHIFT) / (1 + SHIFT)), _GRID)

    @property
    def curve_stage(self) -> Floats:
        """The same places, as stages."""
        return (1 + SHIFT) * np.exp(self.log_stage) - SHIFT

    @property
    def n_stages(self) -> int:
        """The deepest stage of any list."""
        return max(len(stages.low) for stages in self.lists)

    @property
    def has_background(self) -> bool:
        """Whether picks may keep a weaker agreement after the head."""
        return self.tail == "background"

    @property
    def uniform_logp(self) -> float:
        """The log probability of the picks in lists that are unrelated."""
        return float(np.log(self.joined("width") / self.joined("remaining")).sum())

    def joined(self, field: str) -> Ints:
        """One field of `Stages`, with the lists end to end."""
        return np.concatenate([getattr(stages, field) for stages in self.lists])


@dataclass(frozen=True)
class DepthOptions:
    """The choices that define a depth model, checked."""

    #: A list's name, `BOTH`, or None for the consensus of the other lists.
    reference: str | None
    shape: str
    tail: str
    floor: float
    strays: bool
    priors: Priors

    @property
    def one_cliff(self) -> bool:
        """Whether a cliff and its tail are named, so that K is that model's changepoint."""
        return self.shape == "cliff" and self.tail != "auto"

    @property
    def kinds(self) -> list[tuple[str, str]]:
        """The shapes and tails that the fit may use. A fade's background holds noise as a case."""
        return [
            (shape, tail)
            for shape, tail in product(SHAPES, TAILS)
            if self.shape in (shape, "auto")
            and self.tail in (tail, "auto")
            and (shape, tail, self.tail) != ("fade", "noise", "auto")
        ]

    def picks(self, pairs: list[Rankings], shape: str, tail: str) -> Picks:
        """The picks of each pair's second list, for one form."""
        lists = tuple(map(stages_of, pairs))
        names = tuple(pair.names[1] for pair in pairs)
        return Picks(lists, names, shape, tail, self.floor, self.strays, self.priors)


def depth_options(
    rankings: Rankings,
    reference: str | None,
    shape: str,
    tail: str,
    floor: float | None,
    strays: bool,
    priors: PriorOverrides,
) -> DepthOptions:
    """Check the options. With no `reference`, the order of the lists plays no part."""
    check_rankings(rankings)
    check_choice("tail", tail, (*TAILS, "auto"))
    check_choice("shape", shape, (*SHAPES, "auto"))
    resolved = resolve_priors(DEPTH_PRIORS, priors)
    if resolved["depth"].dist != DEPTH_PRIORS["depth"].dist:
        if shape == "fade":
            raise InputError("Only a cliff takes a prior 'depth' of another family.")
        shape = "cliff"
    if floor is None:
        floor = _CLIFF_FLOOR if (shape, tail) == ("cliff", "noise") else FLOOR
    reference = _reference(rankings, reference)
    sizes = zip(rankings.names, rankings.n_ranked, strict=True)
    advice = "Use window_depth, or give only the top of each list, with n_items."
    n_stages = sum(size for name, size in sizes if name != reference)
    limits.check_limit("stages over all lists", n_stages, limits.BAYES_STAGES, advice)
    floor = check_number("floor", floor, 0, 1e6)
    return DepthOptions(reference, shape, tail, floor, bool(strays), resolved)


def _reference(rankings: Rankings, reference: str | None) -> str | None:
    many = len(rankings.names) > 2
    if reference in rankings.names:
        return reference
    if reference is None and many:
        return None
    if reference is None:
        # A depth cannot be placed within a tie of picks, but a tied reference loses nothing.
        levels = np.array([len(np.unique(ahead)) for ahead in rankings.ahead])
        tie_size = np.array(rankings.n_ranked) / levels
        coarser = int(tie_size.argmax())
        if levels[coarser] < _COARSE and tie_size[coarser] > 5 * tie_size.min():
            return rankings.names[coarser]
        # Where a list is itself called "both", the two directions need another word.
        return next(word for word in (BOTH, "each", "two") if word not in rankings.names)
    check_choice("reference", reference, (*rankings.names, CONSENSUS, BOTH))
    if reference == CONSENSUS and not many:
        raise InputError("A consensus needs three or more lists. Name one list as the reference.")
    if reference == BOTH and many:
        raise InputError('The reference "both" is for two lists. Name one, or use "consensus".')
    return None if reference == CONSENSUS else reference


def picks(
    rankings: Rankings,
    *,
    shape: str = "cliff",
    tail: str = "noise",
    reference: str | None = None,
    floor: float | None = None,
    strays: bool = True,
    priors: PriorOverrides = None,
) -> Picks:
    """Each list's picks against its reference, with `coords` and the grid `log_stage`.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists.
    shape : {"cliff", "fade"}
        Whether agreement ends at once or by degrees.
    tail : {"noise", "background"}
        What follows the head.
    reference : str, optional
        A list's name, by default the first, or "consensus".
    floor, strays, priors : optional
        As for `bayes_depth`.

    Returns
    -------
    Picks
        What `spline_curve` and `observe_picks` take.

    Examples
    --------
    >>> import rankdepth as rd
    >>> lists = rd.simulate.planted(200, 30, random_seed=1).data
    >>> len(rd.blocks.picks(lists).lists)
    1
    """
    check_rankings(rankings)
    reference = rankings.names[0] if reference is None else reference
    options = depth_options(rankings, reference, shape, tail, floor, strays, priors)
    if "auto" in (shape, tail) or options.reference not in (None, *rankings.names):
        raise InputError(
            'One PyMC model has one shape, one tail and one reference, so "auto" and "both" do '
            "not apply. Give those to bayes_depth."
        )
    made = options.picks(with_references(rankings, options.reference), options.shape, tail)
    return replace(made, own_floor=floor is not None)


def steepest_fall(stages: Stages) -> tuple[int, float]:
    """The stage that best parts many small penalties from few, and how far off it may be.

    Blocks of stages are narrowest there. No model is fitted for it, so they serve any form.
    """
    before = np.arange(1, len(stages.low) + 1)
    after = before[-1] - before
    best = np.zeros(len(before))
    low, high = stages.shares
    for share in _SMALL:
        small = np.cumsum(np.clip((share - low) / (high - low), 0, 1))
        rate = small[-1] / before[-1]
        gain = sum(
            rel_entr(np.maximum(x, 0), n * rate) + rel_entr(np.maximum(n - x, 0), n * (1 - rate))
            for x, n in ((small, before), (small[-1] - small, after))
        )
        gain = np.nan_to_num(gain, posinf=0) * (small > before * rate)
        best = gain if gain.max() > best.max() else best
    near = np.flatnonzero(best >= best.max() - 4)
    return int(best.argmax()) + 1, max(np.ptp(near) / 2, 1.0)
