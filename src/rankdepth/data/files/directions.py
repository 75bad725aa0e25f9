"""What a file says of whether its highest scores are best: by a name, by ranks, or by its order."""

import re

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats
from rankdepth.data.files.guesses import Guess
from rankdepth.data.files.layout import simplified
from rankdepth.data.files.tables import Table

#: Names of scores on which less is better.
LOSS = re.compile(
    r"(?<![a-z])(r?msl?e|rmsd|s?mape|mae|wer|cer|nll|ece|fid|ppl|crps|err|perplexity|brier|latency"
    r"|bp[bc]|e.?value|[ie]c50)(?![a-z])|bits.per|error|loss(?![a-z])",
    re.I,
)
_P_OR_RANK = ("pval", "padj", "qval", "fdr", "adjp", "rank", "position")
_PLACES = ("rank", "ranking", "position", "pos", "place")
_MINUS_LOG = re.compile(r"(-|−|neg(ative)?|minus|^[mn])[\W_]*log|^lp$", re.I)
#: So many different values in order are no accident.
_SORTED = 8


def check_direction(table: Table, cells: pd.Series, scores: Floats, ascending: bool) -> None:
    """Warn where the file contradicts the direction in which a list's scores are read."""
    name, slope = (
        str(cells.name),
        slope_on_places(table, pd.Series(scores, cells.index), cells.name),
    )
    steps = np.diff(scores[np.isfinite(scores)])
    if ascending:
        why = "falls with the places in another column" * (slope < 0)
        why = why or "looks like −log10 p" * bool(_MINUS_LOG.search(name))
    elif slope:
        why = "rises with the places in another column" * (slope > 0)
    elif kind := _low_is_good(name, scores):
        why = f"looks like {kind}"
    else:
        why = "is sorted from its lowest value" * bool(
            (steps >= 0).all() and (steps > 0).sum() >= _SORTED
        )
    if why:
        (Guess.LOWEST_BEST if ascending else Guess.HIGHEST_BEST).doubt(table, name=name, why=why)


def slope_on_places(table: Table, scores: pd.Series, own: object = None) -> int:
    """1 if scores rise with a column of places, −1 if they fall, and otherwise 0."""
    for name, cells in table.frame.items():
        if name != own and simplified(name) in _PLACES and cells.index.is_unique:
            places = pd.to_numeric(cells, errors="coerce").reindex(scores.index)
            both = pd.concat([places, scores], axis=1).dropna().rank()
            if (
                places.min() <= 1
                and (both.nunique() > 2).all()
                and abs(r := both.corr().iloc[0, 1]) > 0.9
            ):
                return int(np.sign(r))
    return 0


def _low_is_good(name: str, scores: Floats) -> str:
    values, plain = scores[np.isfinite(scores)], simplified(name)
    if len(values) < 3 or values.min() < 0 or "log" in plain:
        return ""
    if LOSS.search(name):
        return "errors"
    named = plain in ("p", "q") or any(word in plain for word in _P_OR_RANK)
    if values.max() <= 1:
        # P-values reach over many orders of magnitude, and scores between 0 and 1 do not.
        tiny = np.mean((values > 0) & (values < 1e-4)) > max(0.01, 1 / len(values))
        return "p-values" * bool((named and "pagerank" not in plain) or tiny)
    own_ranks = np.abs(np.sort(values) - np.arange(1, len(values) + 1)).mean() <= 0.02 * len(values)
    counted = own_ranks and values.min() >= 1 and "score" not in plain
    return "ranks" * bool(np.all(values % 0.5 == 0) and (named or counted))
