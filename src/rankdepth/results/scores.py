"""What the results on `Scores` share: pairs of conditions."""

from itertools import combinations
from typing import Any

import pandas as pd

from rankdepth.data.files.score_gaps import unit_of
from rankdepth.data.scores import Scores
from rankdepth.errors import InputError, check_kind, listing
from rankdepth.results.base import Result, index_of


def chosen_conditions(scores: Scores, first: Any, second: Any) -> Scores:
    """The two conditions that the user named, or all of them."""
    check_kind(scores, Scores, "Scores.from_frame or read_scores")
    if scores.unit == "fold":
        raise InputError(
            "Folds of one dataset share their data, so they cannot stand for a sample of datasets. "
            "Compare the models under each condition with rankdepth leaderboard (rd.leaderboard)."
        )
    if (first is None) != (second is None):
        raise InputError("Name two conditions, or none to compare all pairs.")
    chosen = scores if first is None else scores.select(conditions=[first, second])
    if len(chosen.conditions) < 2:
        raise InputError(
            f"Two different conditions are needed; got {listing(chosen.conditions)}. "
            "Name their column with --condition (condition=), or give a table for each. For "
            "a single leaderboard, use rankdepth leaderboard (rd.leaderboard)."
        )
    return chosen


def pair_places(n_conditions: int) -> list[tuple[int, int]]:
    """Every pair of conditions, in the order that results keep them."""
    return list(combinations(range(n_conditions), 2))


class ScoresResult(Result):
    """A result for each pair of conditions. Methods take the first pair unless you name one."""

    @property
    def scores(self) -> Scores:
        """The scores that were analysed."""
        scores: Scores = self._restore(Scores)
        return scores

    @property
    def conditions(self) -> list[Any]:
        """The conditions that were compared."""
        return list(self.group("input")["condition"].values.tolist())

    @property
    def direction(self) -> str:
        cells = self.group("input")
        if unit_of(cells) != "dataset" and "metric" not in cells:
            return ""
        if not (lower := cells["lower_is_better"].values).any():
            return "The highest score counts as best."
        if lower.all():
            return "The lowest score counts as best."
        where = listing(cells["dataset"].values[lower])
        return f"The lowest score counts as best on {where}, and the highest elsewhere."

    @property
    def _models(self) -> pd.Index:
        return index_of(self.group("input")["model"])

    @property
    def _pairs(self) -> list[tuple[Any, Any]]:
        return list(combinations(self.conditions, 2))

    def _pair(self, first: Any, second: Any) -> tuple[int, int, int]:
        """The places of two conditions, and that of their pair."""
        names = list(map(str, self.conditions))
        if first is None and second is None:
            return 0, 1, 0
        first, second = (
            x if str(x) in names else str(x).removesuffix(".0") for x in (first, second)
        )
        if not {str(first), str(second)} <= set(names) or str(first) == str(second):
            raise InputError(f"Name two of the conditions {listing(names, 20)}.")
        a, b = names.index(str(first)), names.index(str(second))
        return a, b, pair_places(len(names)).index((min(a, b), max(a, b)))
