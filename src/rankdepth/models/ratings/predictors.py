"""The numbers of a contest that may favour side a, for votes and for fixtures alike."""

from collections.abc import Sequence

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError, listing

ORDER_EFFECT = "order_effect"
#: Strengths are relative to the average item, so what that adds to a team is a term of its own.
EXTRA_MEMBER = "extra_member"


def contest_names(
    votes: Comparisons, order_effect: bool, covariates: Sequence[str] | None
) -> list[str]:
    """The predictors that these options give."""
    names = list(votes.covariates) if covariates is None else np.ravel(covariates).tolist()
    if unknown := [name for name in names if name not in votes.covariates]:
        raise InputError(
            f"The votes were read without the covariate {listing(unknown)}. Name it there, with "
            "covariates=."
        )
    if taken := {ORDER_EFFECT, EXTRA_MEMBER} & set(names):
        raise InputError(f"A covariate cannot be called {listing(taken)}.")
    if order_effect and not votes.sided:
        raise InputError(
            "An order effect needs to know which side came first, and winners and losers do not "
            "say. Give the two sides as --a and --b, with an outcome, scores or counts."
        )
    first = [ORDER_EFFECT] if order_effect else []
    return [*first, *names, *([EXTRA_MEMBER] if votes.is_uneven else [])]


def predictors(votes: Comparisons, names: Sequence[str]) -> Floats:
    """Their values, by row and name."""
    values = np.empty((len(votes.a), len(names)))
    for i, name in enumerate(names):
        if name == ORDER_EFFECT:
            values[:, i] = 1.0 - votes.details.get("neutral", 0)
        elif name == EXTRA_MEMBER:
            values[:, i] = votes.lineups.signs.sum(axis=1)
        else:
            values[:, i] = votes.covariates[name]
    return values


def prior_names(names: Sequence[str]) -> tuple[str, ...]:
    """The name of each one's prior."""
    return tuple(ORDER_EFFECT if name == ORDER_EFFECT else "coefficient" for name in names)
