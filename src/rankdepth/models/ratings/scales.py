"""Learn the scale of normal effects within Laplace's method, by MacKay's (1992) updates."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.inference.priors import Prior

_MOST_GAIN = 6.0


class Learned(NamedTuple):
    """The scales of one term, after an update."""

    scales: dict[str, float]
    #: How far they moved, on the scale of the effects' steps.
    move: float
    #: The greatest of them that is a standard deviation of effects.
    largest: float
    #: The share of a typical effect that the data decide.
    share: float
    #: From a count and a generator, to the logs of posterior draws over these, by draw and scale.
    draw: Callable[[int, np.random.Generator], Floats]
    #: The factor by which the update was lengthened, with the sign of its direction.
    gain: float = 0.0

    def reach(self, ratios: Floats) -> Floats:
        """What those logs do to a typical effect, as the step that does it to first order.

        The data bound what a large scale can do, and zero bounds a small one.
        """
        wider = np.exp(2 * ratios)
        share = min(self.share, 0.8)
        return np.asarray((wider - 1) / (2 * (1 - share + share * wider)))


def learn_scale(
    name: str, before: float, gain: float, prior: Prior, seen: tuple[Floats, Floats, Floats]
) -> Learned:
    """One update, from the effects, the share of each that the data decide, and their variances.

    Where the data say little, updates creep or swing. So they lengthen while they keep their
    direction, and shorten when they turn.
    """
    effects, informed, variance = seen
    count = max(float(informed.sum()), 1e-9)
    logs = np.linspace(-8, 8, 4001) * max(prior["sigma"], 1) + prior["mu"]
    pull = effects @ effects * np.exp(-2 * np.clip(logs, -300, 300)) - count
    step = np.interp(0, (logs - prior["mu"]) / prior["sigma"] ** 2 - pull, logs) - np.log(before)
    decided = count / len(effects)
    if step * gain > 0:
        gain = min(1.5 * abs(gain), _MOST_GAIN)
    else:
        gain = float(np.clip(abs(gain) / 2, 0.2, 1)) if gain else 1.0
    # The update holds the effects still, which is safe only as far as the data hold them.
    most = np.log(1.3) * (1 + 4 * decided**2)
    scale = before * float(np.exp(np.clip(gain * step, -most, most)))
    shares = np.maximum(1 - variance / before**2, 1e-9)
    # One of the effects only sets their level.
    shares *= min(count / (shares.sum() * (1 - 1 / len(shares))), 1)
    share = float(shares @ shares / shares.sum())
    move = 4 * abs(step) * max(gain, 1)
    draw = partial(_draw_scale, scale, prior, count, share)
    return Learned({name: scale}, move, scale, share, draw, float(np.copysign(gain, step)))


def _draw_scale(
    mode: float, prior: Prior, informed: float, share: float, count: int, rng: np.random.Generator
) -> Floats:
    """From the marginal of effects that the data each decide by this share, with that mode.

    It is skewed: the data rule out a large scale more firmly than a small one.
    """
    precision = prior["sigma"] ** -2
    away = np.log(mode) - prior["mu"]
    ratio = np.linspace(-8, 8, 801) / np.sqrt(2 * informed * share + precision)
    spread = 1 - share + share * np.exp(2 * ratio)
    squares = max(1 + away * precision / informed, 0)
    height = (
        -informed / share * (np.log(spread) + squares / spread) - precision * (away + ratio) ** 2
    )
    weight = np.exp((height - height.max()) / 2)
    below = (np.cumsum(weight) - weight / 2) / weight.sum()
    return np.interp((rng.permutation(count) + 0.5) / count, below, ratio)[:, None]
