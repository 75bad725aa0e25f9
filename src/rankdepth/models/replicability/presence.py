"""Find the replicability model's modes, and weigh it against one that lacks a kind of item."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from rankdepth.arrays import Floats
from rankdepth.inference.density import Density
from rankdepth.inference.evidence import log_evidence
from rankdepth.inference.modes import Mode, climb, major_modes
from rankdepth.models.replicability.classes import LEAST_EFFECT, class_shares, typical_excess
from rankdepth.models.replicability.spec import REPLICABILITY_PRIORS, ReplicabilitySpec

#: A lead in log mass between two modes that needs no closer look.
_DECISIVE = 15.0
#: Two classes that are closer than this, in standard deviations, make a single hump.
_APART = 2.0
#: The logs of the odds of each kind and of the effect, and the share of ρ that is the background's.
_STARTS = (
    ([-2.5, -3, -6], 0.7, 0.2),
    ([-0.5, -3, -6], 0.7, 0.5),
    ([-3, -0.5, -6], 0.7, 0.5),
    ([-5, -5, -6], 1.2, 1),
)


def find_modes(spec: ReplicabilitySpec, density: Density) -> list[Mode]:
    """The major modes, from starts with few or many items at either end."""
    # Each climbs on its own. In another mode's wide units a step can leap to another reading, and
    # then rounding would decide the answer.
    peaks = [climb(density, _start(spec, density, *start)) for start in _STARTS]
    return major_modes(density, [x for x in peaks if not stands_in(spec, density, x)] or peaks)


def stands_in(spec: ReplicabilitySpec, density: Density, point: Floats) -> bool:
    """Whether a class of real items is only one side of a skewed background.

    Such a class makes one hump with the background, and has over half as many items. Ranks cannot
    show which of the two has no effect, so calling it real would be a guess.
    """
    values = {name: own[0] for name, own in density.values(point[None]).items()}
    shares = class_shares(spec, values)
    effects = LEAST_EFFECT + np.array(typical_excess(values))
    return bool(np.any((effects < _APART) & (shares[:2] > (1 - shares.sum()) / 2)))


def p_distinct(spec: ReplicabilitySpec, density: Density, modes: list[Mode], kind: int) -> float:
    """The probability that there are any items of this kind, from even prior odds.

    Its seed is fixed, so that a fit's seed cannot tip the answer.
    """
    if not spec.present[kind]:
        return 0.0
    spec = replace(spec, present=tuple(np.array(spec.present) & (np.arange(3) != kind)))
    without = density.with_data({"present": spec.present})
    others = find_modes(spec, without)
    rng = np.random.default_rng(0)
    lead = modes[0].log_mass - others[0].log_mass
    if abs(lead) < _DECISIVE:
        lead = log_evidence(density, modes, rng).value - log_evidence(without, others, rng).value
    return float(expit(lead))


def _start(
    spec: ReplicabilitySpec, density: Density, odds: list[float], effect: float, kept: float
) -> Floats:
    """A point with these logs of odds and effect. Its background has `kept` of ρ."""
    rho = float(np.clip(spec.correlation, 0.02, 0.95))
    typical: dict[str, Any] = {name: prior["mu"] for name, prior in REPLICABILITY_PRIORS.items()}
    own = {"odds": odds, "effect": effect, "correlation_odds": logit(kept * rho)}
    return density.point(**typical | own)
