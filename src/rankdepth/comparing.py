"""Set a classical result beside the Bayesian one on the same data."""

from typing import Any, overload

from rankdepth.depth.comparison import DepthComparison, compare_depths
from rankdepth.depth.stages.result import BayesDepth
from rankdepth.depth.window.result import WindowDepth
from rankdepth.errors import InputError, listing
from rankdepth.pairwise.bradley_terry.result import BradleyTerry
from rankdepth.pairwise.comparison import RatingComparison, compare_ratings
from rankdepth.pairwise.elo.result import Elo
from rankdepth.results.base import Result
from rankdepth.sensitivity.bootstrap import RankSensitivity
from rankdepth.sensitivity.comparison import SensitivityComparison, compare_sensitivities
from rankdepth.sensitivity.hierarchical.result import BayesSensitivity


@overload
def compare(classical: WindowDepth, bayes: BayesDepth, /) -> DepthComparison: ...
@overload
def compare(
    classical: Elo, bayes: BradleyTerry, /, *, folds: int = 5, random_seed: int | None = 0
) -> RatingComparison: ...
@overload
def compare(classical: RankSensitivity, bayes: BayesSensitivity, /) -> SensitivityComparison: ...
def compare(classical: Result, bayes: Result, /, **options: Any) -> Result:
    """Compare `window_depth` with `bayes_depth`, `elo` with `bradley_terry`, or the sensitivities.

    Elo and Bradley–Terry are also cross-validated, in `folds` parts. `folds=0` skips that.
    """
    if isinstance(classical, BayesDepth | BradleyTerry | BayesSensitivity):
        classical, bayes = bayes, classical
    if isinstance(classical, RankSensitivity) and isinstance(bayes, BayesSensitivity):
        return compare_sensitivities(classical, bayes, **options)
    if isinstance(classical, WindowDepth) and isinstance(bayes, BayesDepth):
        _check_same_input(classical, bayes)
        return compare_depths(classical, bayes, **options)
    if isinstance(classical, Elo) and isinstance(bayes, BradleyTerry):
        _check_same_input(classical, bayes)
        return compare_ratings(classical, bayes, **options)
    raise InputError(
        "compare takes a classical and a Bayesian result of the same analysis; got "
        f"{listing(type(each).__name__ for each in (classical, bayes))}."
    )


def _check_same_input(first: Result, second: Result) -> None:
    if not first.group("input").equals(second.group("input")):
        raise InputError("The two results are of different data, so they cannot be compared.")
