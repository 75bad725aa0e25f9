"""Find the replicability model's modes, and weigh it against one that lacks a kind of item."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from rankdepth.arrays import Floats
from rankdepth.findings import Finding, Warn
from rankdepth.inference.density import Density
from rankdepth.inference.evidence import log_evidence
from rankdepth.inference.modes import Mode, climb, major_modes
from rankdepth.models.replicability.classes import class_shares
from rankdepth.models.replicability.spec import KINDS, REPLICABILITY_PRIORS, ReplicabilitySpec

#: A lead in log mass between two modes that needs no closer look.
_DECISIVE = 15.0
#: Another mode is a rival if it leads by this log mass, and changes a kind's share by this part.
_HEAVIER, _CHANGED = 4.0, 0.2


def find_modes(spec: ReplicabilitySpec, density: Density) -> list[Mode]:
    """The major modes, from starts with few or many items, and small or large effects."""
    starts = [
        _start(spec, density, [odds, min(odds, -3), -6], effect, kept)
        for odds, effect, kept in ((-2.5, 0.7, 0.2), (-0.5, 0.7, 0.5), (-5, 1.2, 1))
    ]
    # Each climbs on its own. In another mode's wide units a step can leap to where the items that
    # are down stand in for the background, and then rounding would decide the answer.
    return major_modes(density, [climb(density, start) for start in starts])


def rival_warnings(
    spec: ReplicabilitySpec, density: Density, modes: list[Mode], kinds: list[str]
) -> list[Finding]:
    """Say so if the lists fit better with many items down, and that changes the `kinds` asked for.

    Such a class may only stand in for the weak items, so the fit does not move there.
    """
    peak = climb(density, _start(spec, density, [-1, 2, -6], 0.7, 0.2))
    # The priors may rule that start out, so the fit's own mode stands beside it.
    rival = major_modes(density, [peak, modes[0].point])[0]
    if rival.log_mass < modes[0].log_mass + _HEAVIER:
        return []
    odds = density.values(np.array([modes[0].point, rival.point]))["odds"]
    ours, theirs = (class_shares(spec, {"odds": each}) for each in odds)
    moved = np.abs(ours - theirs) > np.maximum(_CHANGED * ours, 0.01)
    if not any(moved[KINDS.index(kind)] for kind in kinds):
        return []
    message = (
        f"How many items are real is not determined. This fit has {ours[0]:.0%} of them real at "
        f"the top and {ours[1]:.0%} at the bottom, but {theirs[0]:.0%} and {theirs[1]:.0%} fit the "
        "lists better. The selection and its error rate hold only for the first reading."
    )
    verdict = "The lists have two readings, and this selection holds only for the first."
    return [Warn.RIVAL_MODE(message, verdict=verdict)]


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


def _start(
    spec: ReplicabilitySpec, density: Density, odds: list[float], effect: float, kept: float
) -> Floats:
    """A point with these logs of odds and effect. Its background has `kept` of ρ."""
    rho = float(np.clip(spec.correlation, 0.02, 0.95))
    typical: dict[str, Any] = {name: prior["mu"] for name, prior in REPLICABILITY_PRIORS.items()}
    own = {"odds": odds, "effect": effect, "correlation_odds": logit(kept * rho)}
    return density.point(**typical | own)
