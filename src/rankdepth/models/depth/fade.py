"""The fade's equations. Each takes NumPy arrays, or tensors with `xp=pytensor.tensor`.

A pick's penalty is a share u of the items that remain. It agrees, or it comes from the background.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.models.depth import copula
from rankdepth.models.depth.spec import FADE_PARAMETERS, positions

#: The least shape of the gamma distribution of θ between items. Below it, picks that agree would
#: be hard to tell from the background.
LEAST_SHAPE = 0.25
#: The width below which a fade is nearly a cliff.
NARROW = 0.02
#: The least chance of lying within a cut. Dividing by less would blow up rounding errors.
LEAST_TOTAL = 1e-6
_FINEST, _STEP, _STEPS = 0.004, 0.15, 60
#: The stages, over the midpoint, at which the user's fall is tabulated. It is linear between.
RATIOS = np.exp(_FINEST * np.sinh(_STEP * np.arange(-_STEPS, _STEPS + 1)))


class Fade(NamedTuple):
    """One list's parameters, besides its curve."""

    #: The stage at which half of the picks have left the head. It is 0 with no head.
    midpoint: Any
    #: How far the fall reaches on either side, as a share of the midpoint.
    width: Any
    #: The power of the stage with which the last of the head dies away.
    decay: Any
    #: How much θ differs between items. At 0 they follow the paper's model.
    scatter: Any
    stray: Any
    correlation: Any
    #: A shape of the user's own, in place of `width` and `decay`: the head's share at `RATIOS`.
    fall: Any = None

    def rows(self, index: Any) -> "Fade":
        """Some draws or lists, with a row for each."""
        fall = None if self.fall is None else self.fall[index]
        return Fade(*(None if x is None else x[index][..., None] for x in self[:-1]), fall)  # type: ignore[call-arg]

    @property
    def power(self) -> Any:
        """The decay, up to tripled in a narrow fade. Effects that are large leave no stragglers."""
        return self.decay * (1 + 2 * NARROW / (NARROW + self.width))


class Places(NamedTuple):
    """Where picks are made: all that the equations need and no parameter changes."""

    stage: Floats
    remaining: Floats
    #: The items that come later in the whole list, and the share of them that lie within the cut.
    after: Floats
    within: Floats
    #: How many stages a place stands for.
    span: Floats

    @classmethod
    def of(cls, stages: Stages) -> "Places":
        """A place for each stage."""
        stage = positions(stages)
        within = np.minimum(stages.remaining / stages.unpicked, 1)
        return cls(
            stage,
            stages.remaining.astype(float),
            stages.unpicked[0] - stage + 0.5,
            within,
            np.ones(len(stage)),
        )

    def left(self, passed: Any = None) -> Any:
        """The share of the background that remains, if `passed` picks were its. By default all."""
        return self.after / (self.after + 0.5 + (self.stage - 1 if passed is None else passed))

    def at(self, index: Any) -> "Places":
        """Some of the places."""
        return Places(*(values[index] for values in self))


def fades_of(values: Mapping[str, Any], shape: tuple[int, ...]) -> Fade:
    """By draw and list, the fades that a model's variables describe. What it lacks is 0."""
    own = {"midpoint", "scatter", "fall"} <= values.keys()
    given = values if own or set(FADE_PARAMETERS) <= values.keys() else {}
    parts = [np.zeros(shape) for _ in Fade._fields[:-1]]
    for name, part in zip(Fade._fields, parts, strict=False):
        # Beside a fall of the user's own, a `width` or a `decay` may be theirs too, of any shape.
        if name in given and given[name].size in (shape[0], part.size):
            part += given[name].reshape(shape[0], -1)
    if not own:
        return Fade(*parts)
    fade = Fade(*parts, values["fall"].reshape(*shape, -1))  # type: ignore[call-arg]
    # The built-in fall passes these two shares about two widths apart.
    width = (_ratio_of_share(0.27, fade.fall) - _ratio_of_share(0.73, fade.fall)) / 2
    return fade._replace(width=np.where(fade.fall.any(axis=-1), width, fade.width))


def in_head(places: Places, fade: Fade, xp: Any = np) -> tuple[Any, Any]:
    """The share of picks that belong to the head, and how many so far have not."""
    if fade.fall is None:
        share, passed = _built_in_fall(places, fade, xp)
    else:
        share, passed = _tabulated_fall(places, fade, xp)
        if xp is np and not (own := fade.fall.any(axis=-1, keepdims=True)).all():
            share, passed = np.where(own, (share, passed), _built_in_fall(places, fade, xp))
    if xp is not np:
        return share, passed
    return share * (fade.midpoint > 0), np.where(fade.midpoint > 0, passed, places.stage - 1)


def _built_in_fall(places: Places, fade: Fade, xp: Any) -> tuple[Any, Any]:
    # No fall is sharper than the places can show. A staircase would trip the sampler.
    reach = xp.sqrt((fade.midpoint * fade.width) ** 2 + (places.span / 4) ** 2)
    place = xp.maximum((places.stage - fade.midpoint) / reach, -500.0)
    past = np.logaddexp(0.0, place) if xp is np else xp.softplus(place)
    share = 1 / (1 + xp.exp(xp.minimum(fade.power * xp.log(past / np.log(2)), 300.0)))
    return share, reach * past


def _tabulated_fall(places: Places, fade: Fade, xp: Any) -> tuple[Any, Any]:
    ratio = xp.clip(places.stage / xp.maximum(fade.midpoint, 1e-9), RATIOS[0], RATIOS[-1])
    step = xp.floor(xp.arcsinh(xp.log(ratio) / _FINEST) / _STEP).astype("int64")
    step, ratios = (
        xp.clip(step + _STEPS, 0, 2 * _STEPS - 1),
        RATIOS if xp is np else xp.constant(RATIOS),
    )
    gone = np.diff(RATIOS) * (1 - (fade.fall[:, 1:] + fade.fall[:, :-1]) / 2)
    tables = fade.fall, fade.fall[:, 1:], xp.cumsum(gone, axis=1) - gone
    first, second, before = (xp.take_along_axis(table, step, axis=1) for table in tables)
    along = ratio - ratios[step]
    share = first + (second - first) * along / (ratios[step + 1] - ratios[step])
    return share, fade.midpoint * (before + along * (1 - (first + share) / 2))


def stage_of_share(share: Floats, fade: Fade) -> Floats:
    """The reverse of `in_head`, for shares from ½ to 1."""
    past = np.log(2) * (1 / share - 1) ** (1 / fade.power)
    ratio = 1 + fade.width * np.log(np.expm1(np.maximum(past, 1e-300)))
    if fade.fall is not None:
        own = _ratio_of_share(share, fade.fall)[:, None]
        ratio = np.where(fade.fall.any(axis=-1, keepdims=True), own, ratio)
    return np.asarray(fade.midpoint * ratio)


def _ratio_of_share(share: Any, fall: Floats) -> Floats:
    """Where tabulated falls reach a share: the length of the steps that lie above it."""
    above = (fall[..., :-1] - share) / np.maximum(-np.diff(fall), 1e-300)
    return np.asarray(np.clip(above, 0, 1) @ np.diff(RATIOS))


def agreeing_log_tail(x: Any, scatter: Any, xp: Any = np) -> Any:
    """log P(strength × U ≥ x) for a pick that agrees, before U is cut off at 1."""
    shape = _shape(scatter, xp)
    return -shape * xp.log1p(x / shape)


def agreeing_cdf(u: Any, strength: Any, scatter: Any, xp: Any = np) -> Any:
    """P(U < u) for a pick that agrees: the stage distribution, with a gamma-distributed θ."""
    below, whole = (xp.expm1(agreeing_log_tail(strength * x, scatter, xp)) for x in (u, 1.0))
    return below / whole


def agreeing_quantile(level: Any, strength: Floats, scatter: Floats) -> Floats:
    """The reverse of `agreeing_cdf`."""
    shape = _shape(scatter, np)
    whole = np.expm1(-shape * np.log1p(strength / shape))
    return np.asarray(shape * np.expm1(-np.log1p(level * whole) / shape) / strength)


def background_beyond(places: Places, u: Any, passed: Any, rho: Any, xp: Any = np) -> Any:
    """P(U ≥ u) for the background, once `passed` of its items are picked. u is within the cut."""
    if rho is None or (xp is np and not np.any(rho)):
        return 1 - u * places.within
    return copula.beyond(places.left(), u * places.within, places.left(passed), rho, xp)


def pick_chances(
    places: Places, low: Floats, high: Floats, strength: Any, fade: Fade, xp: Any = np
) -> tuple[Any, Any]:
    """P(low ≤ U < high and the pick agrees), and the same for the background.

    With a cut, both are given that the pick lies within it, as all that agree do.
    """
    share, passed = in_head(places, fade, xp)
    share = share * (1 - fade.stray)
    edges = (low, high) if np.all(places.within == 1) else (low, high, np.ones(1))
    first, second, *cut = (
        background_beyond(places, u, passed, fade.correlation, xp) for u in edges
    )
    total = xp.maximum(1 - (1 - share) * cut[0], LEAST_TOTAL) if cut else 1.0
    below, above = (agreeing_cdf(u, strength, fade.scatter, xp) for u in (low, high))
    return share * (above - below) / total, (1 - share) * (first - second) / total


def pick_logp(
    places: Places, low: Floats, high: Floats, strength: Any, fade: Fade, xp: Any = np
) -> Any:
    """log P(low ≤ U < high)."""
    return xp.log(xp.maximum(sum(pick_chances(places, low, high, strength, fade, xp)), 1e-250))


def pick_cdf(places: Places, u: Floats, strength: Floats, fade: Fade) -> Floats:
    """P(U < u)."""
    share, passed = in_head(places, fade)
    share = share * (1 - fade.stray)
    total = 1.0
    if np.any(places.within < 1):
        total -= (1 - share) * background_beyond(places, np.ones(1), passed, fade.correlation)
    background = 1 - background_beyond(places, u, passed, fade.correlation)
    agreeing = agreeing_cdf(u, strength, fade.scatter)
    return np.asarray(
        (share * agreeing + (1 - share) * background) / np.maximum(total, LEAST_TOTAL)
    )


def median_share(places: Places, strength: Floats, fade: Fade) -> Floats:
    """The median of U, by bisection of its logit."""
    x = np.zeros(np.shape(strength))
    for step in 10 / 2.0 ** np.arange(16):
        x += np.where(pick_cdf(places, special.expit(x), strength, fade) < 0.5, step, -step)
    return np.asarray(special.expit(x))


def draw_picks(places: Places, strength: Floats, fade: Fade, rng: np.random.Generator) -> Ints:
    """Draw the penalties that `pick_logp` describes."""
    share, passed = in_head(places, fade)
    share, level = share * (1 - fade.stray), rng.random(np.shape(strength))
    within = 1 - background_beyond(places, np.ones(1), passed, fade.correlation)
    agrees = rng.random(level.shape) * (share + (1 - share) * within) < share
    near, far = agreeing_quantile(level, strength, fade.scatter), level
    if np.any(fade.correlation):
        terms = level * within, places.left(passed), fade.correlation
        far = copula.share_at(places.left(), *terms) / places.within
    penalty = np.where(agrees, near, far) * places.remaining
    return np.asarray(np.minimum(penalty, places.remaining - 1).astype(np.int64))


def _shape(scatter: Any, xp: Any) -> Any:
    return LEAST_SHAPE + 1 / xp.maximum(scatter, 1e-9)
