"""Find the replicability model's modes, and weigh it against one that lacks a kind of item."""

import numpy as np
from scipy.special import expit, logit

from rankdepth.inference.density import Density
from rankdepth.inference.evidence import log_evidence
from rankdepth.inference.modes import Mode, climb, major_modes
from rankdepth.models.replicability.spec import REPLICABILITY_PRIORS, ReplicabilitySpec

#: A lead in log mass between two modes that needs no closer look.
_DECISIVE = 15.0


def find_modes(spec: ReplicabilitySpec, density: Density) -> list[Mode]:
    """The major modes, from starts with few or many items, and small or large effects."""
    rho, starts = float(np.clip(spec.correlation, 0.02, 0.95)), []
    typical = {name: prior["mu"] for name, prior in REPLICABILITY_PRIORS.items()}
    for odds, effect, kept in ((-2.5, 0.7, 0.2), (-0.5, 0.7, 0.5), (-5, 1.2, 1)):
        own = {"odds": [odds, min(odds, -3), -6], "effect": effect}
        starts.append(density.point(**typical | own | {"correlation_odds": logit(kept * rho)}))
    # Each climbs on its own. In another mode's wide units a step can leap to where the items that
    # are down stand in for the background, and then rounding would decide the answer.
    return major_modes(density, [climb(density, start) for start in starts])


def p_distinct(spec: ReplicabilitySpec, density: Density, modes: list[Mode], kind: int) -> float:
    """The probability that there are any items of this kind, from even prior odds.

    Its seed is fixed, so that a fit's seed cannot tip the answer.
    """
    if not spec.present[kind]:
        return 0.0
    without = density.with_data({"present": np.array(spec.present) * (np.arange(3) != kind)})
    others, rng = find_modes(spec, without), np.random.default_rng(0)
    lead = modes[0].log_mass - others[0].log_mass
    if abs(lead) < _DECISIVE:
        lead = log_evidence(density, modes, rng).value - log_evidence(without, others, rng).value
    return float(expit(lead))
