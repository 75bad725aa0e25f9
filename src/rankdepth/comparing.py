"""Set a classical result beside the Bayesian one on the same data."""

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
def compare(classical: Result, bayes: Result, /, **options: Any) -> Result: ...
def compare(classical: Result, bayes: Result, /, **options: Any) -> Result:
    """Compare `window_depth` with `bayes_depth`, `elo` with `bradley_terry`, or the sensitivities.

    Elo and Bradley–Terry are also cross-validated, in `folds` parts. `folds=0` skips that.
    """
    for first, second, function in filter(None, (k.compares for k in result_kinds().values())):
        for pair in ((classical, bayes), (bayes, classical)):
            if isinstance(pair[0], first) and isinstance(pair[1], second):
                return function(*pair, **options)
    raise InputError(
        "compare takes a classical and a Bayesian result of the same analysis; got "
        f"{listing(type(each).__name__ for each in (classical, bayes))}."
    )
