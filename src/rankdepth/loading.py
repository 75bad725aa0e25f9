"""Open a saved result."""

import os

from rankdepth.depth.comparison import DepthComparison
from rankdepth.depth.hall_schimek import HallSchimekDepth
from rankdepth.depth.stages.result import BayesDepth
from rankdepth.depth.window.result import WindowDepth
from rankdepth.errors import InputError
from rankdepth.pairwise.bradley_terry.result import BradleyTerry
from rankdepth.pairwise.comparison import RatingComparison
from rankdepth.pairwise.elo.raters import RaterProgress
from rankdepth.pairwise.elo.result import Elo
from rankdepth.results.base import Result
from rankdepth.results.storage import read_tree
from rankdepth.sensitivity.bootstrap import RankSensitivity
from rankdepth.sensitivity.comparison import SensitivityComparison
from rankdepth.sensitivity.hierarchical.result import BayesSensitivity
from rankdepth.study.result import Study

_CLASSES: tuple[type[Result], ...] = (
    WindowDepth, BayesDepth, HallSchimekDepth, DepthComparison,
    Elo, BradleyTerry, RaterProgress, RatingComparison,
    RankSensitivity, BayesSensitivity, SensitivityComparison,
    Study,
)  # fmt: skip


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result that `save` wrote. It needs neither the input files nor PyMC."""
    tree = read_tree(path)
    kind = str(tree.attrs["kind"])
    classes = {each.kind: each for each in _CLASSES}
    if kind not in classes:
        raise InputError(
            f"{path} holds a result of the kind {kind!r}. Upgrade rankdepth to open it."
        )
    result = classes[kind](tree)
    try:
        result.to_dict()
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged: part of the result is missing or altered.") from error
    return result
