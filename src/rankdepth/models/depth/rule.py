"""The thresholds by which a draw of the model average becomes one of three answers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rankdepth.errors import InputError, check_number, listing


class Rule(NamedTuple):
    """The model card explains each."""

    #: The least share of a head's picks that agree, after strays and opposed picks.
    least_agreeing: float = 0.5
    #: Opposed picks count once they exceed chance by so many standard deviations.
    opposed_sds: float = 2.0
    #: The log-likelihood that a head must add to a correlation, which alone mimics a lesser one.
    stands_out: float = 5.0
    #: Top-k lists agree to a depth only if they share so many items there, or half of them.
    least_shared: float = 5.0
    #: A cliff, or a fade, that fills this share of its room is agreement throughout.
    full_cliff: float = 0.96
    full_fade: float = 0.8
    #: The sd of the log of a wide fade's K about its midpoint: no real fall has the model's shape.
    shape_error: float = 0.045
    #: The width of such a fade. The error goes with the root of the width, and is 0 at a cliff.
    wide: float = 0.15
    #: That error's mean, as a share of it. The weakest real items pass for noise, so it is above 0.
    shape_bias: float = 0.55
    #: What that mean loses for each unit of strays times width. Strays are no real items either.
    stray_bias: float = 5.0
    #: The share of the errors besides the lists' noise that two fits of one shape have in common.
    shared_error: float = 1.0
    #: The share of three or more lists that must agree for their population to.
    least_lists: float = 0.5
    #: An answer that is this probable is given without its rivals.
    sure: float = 0.8
    #: K is not determined if the floor or the direction changes it by more than this share.
    far: float = 0.2

    def changed(self, changes: Mapping[str, Any]) -> "Rule":
        """This rule with other thresholds, checked."""
        if unknown := sorted(changes.keys() - set(self._fields)):
            raise InputError(
                f"The rule has no {listing(unknown)}. It has {listing(self._fields, 20)}."
            )
        numbers = {name: check_number(name, value) for name, value in changes.items()}
        for name, value in numbers.items():
            most = 1e6 if name in ("opposed_sds", "stands_out", "least_shared", "stray_bias") else 1
            if not 0 <= value <= most:
                raise InputError(f"{name} must be from 0 to {most:,.0f}; got {value:g}.")
        return self._replace(**numbers)
