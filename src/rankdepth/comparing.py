"""Set a classical result beside the Bayesian one on the same data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

from rankdepth.errors import InputError, listing
from rankdepth.registry import result_kinds
from rankdepth.results.base import Result

if TYPE_CHECKING:
    import rankdepth as rd


@overload
def compare(classical: "rd.WindowDepth", bayes: "rd.BayesDepth", /) -> "rd.DepthComparison": ...
@overload
def compare(
    classical: "rd.Elo", bayes: "rd.BradleyTerry", /, *, folds: int = 5, random_seed: int | None = 0
) -> "rd.RatingComparison": ...
@overload
def compare(
    classical: "rd.RankSensitivity", bayes: "rd.BayesSensitivity", /
) -> "rd.SensitivityComparison": ...
@overload
def compare(classical: "rd.BayesDepth", bayes: "rd.BayesDepth", /) -> "rd.GroupDepths": ...
@overload
def compare(
    classical: "rd.BradleyTerry",
    bayes: "rd.BradleyTerry",
    /,
    *,
    names: Sequence[Any] | None = None,
    random_seed: int | None = 0,
) -> "rd.VotesComparison": ...
@overload
def compare(classical: Result, bayes: Result, /, **options: Any) -> Result: ...
def compare(classical: Result, bayes: Result, /, **options: Any) -> Result:
    """Set a classical result beside the Bayesian one, or two Bayesian ones of different data.

    Parameters
    ----------
    classical : Result
        That of `window_depth`, `elo`, `leaderboard` or `rank_sensitivity`.
    bayes : Result
        That of `bayes_depth`, `bradley_terry` or `plackett_luce`, `bayes_leaderboard`, or
        `bayes_sensitivity`. Two of `bayes_depth` give which is deeper, and one of `bayes_depth`
        with one of `replicability` relates their counts. Two of `bradley_terry` or
        `plackett_luce` give how far two sets of votes agree, and which items moved.
    **options
        Ratings are also cross-validated, in `folds` parts. `folds=0` skips that. Two sets
        of votes may be given `names`.

    Returns
    -------
    Result
        A comparison, whose `table` has both answers.

    Examples
    --------
    >>> import rankdepth as rd
    >>> votes = rd.simulate.survey(5, random_seed=1).data
    >>> both = rd.compare(rd.elo(votes), rd.bradley_terry(votes, method="laplace"), folds=0)
    >>> len(both.table)
    5
    """
    for first, second, function in filter(None, (k.compares for k in result_kinds().values())):
        for pair in ((classical, bayes), (bayes, classical)):
            if isinstance(pair[0], first) and isinstance(pair[1], second):
                return function(*pair, **options)
    raise InputError(
        "compare takes a classical and a Bayesian result of the same analysis, or two Bayesian "
        "fits of votes; got "
        f"{listing(type(each).__name__ for each in (classical, bayes))}."
    )
