"""Settle which end of a list's scores is best: by a name, by their values, or by a file's order."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats, Ints
from rankdepth.data.files.cells import metric_of
from rankdepth.data.files.layout import simplified
from rankdepth.data.files.metrics import names_a_size, names_p_values, sense, words
from rankdepth.data.files.tables import Table
from rankdepth.findings import Ask, Question, use

PLACES = ("rank", "ranking", "position", "pos", "place")
_MINUS_LOG = re.compile(r"(-|−|neg(ative)?|minus|^[mn])[\W_]*log|^lp$", re.I)
#: So many different values in order are no accident.
_SORTED = 8
#: So many values can show the shape of p-values.
_ENOUGH = 50
#: Values up to this may count faults, among which a 0 is no surprise.
_SMALL = 5


class Weight(IntEnum):
    """How much a clue counts."""

    NONE = 0
    DOUBT = 1
    SIGNS = 2
    ORDER = 3
    VALUES = 4
    NAME = 5


class Clue(NamedTuple):
    """What one column shows of its best end."""

    weight: Weight
    lowest: bool = False
    why: str = ""


class Evidence(NamedTuple):
    """A list's best clue, and what tells which other lists hold the same kind of score."""

    clue: Clue
    column: str
    source: str
    #: Whether the values lie from 0 to 1, and whether none is above 0.
    span: tuple[bool, bool]
    #: The user's own choice.
    ascending: bool | None = None

    @property
    def reason(self) -> str:
        """The clue in words."""
        return (
            f"the column {self.column!r} of {self.source} {self.clue.why or 'is named as a gain'}"
        )


def evidence_of(table: Table, cells: pd.Series, scores: Floats, of_sample: bool) -> Evidence:
    """A column's strongest clue to its best end.

    `of_sample` says that the column's name is that of its list, and may name no metric.
    """
    name = metric_of(table, cells.name)
    values = scores[np.isfinite(scores)]
    span = bool(np.all((values >= 0) & (values <= 1))), bool(np.all(values <= 0))
    clues = [Clue(Weight.NONE)]
    if slope := slope_on_places(table, pd.Series(scores, cells.index), cells.name):
        why = f"{'rises' if slope > 0 else 'falls'} with the places in another column"
        clues.append(Clue(Weight.NAME, slope > 0, why))
    if len(values):
        clues += [_by_name(name, values, of_sample), _by_values(name, values)]
        clues.append(_by_order(values, in_file=table.from_file))
    return Evidence(max(clues, key=lambda clue: clue.weight), name, table.source, span)


def settled(every: Sequence[Evidence]) -> list[Evidence]:
    """For each list the evidence that decides, which may be that of a list with like scores."""
    distinct = list(dict.fromkeys(every))
    decided = {own: _deciding(own, distinct) for own in distinct if own.ascending is None}
    return [decided.get(own, own) for own in every]


def which_end(message: str, lowest: str = "is best") -> Question:
    """The question of which end is best. `lowest` completes "If the lowest …" in its remedies."""
    return Ask.WHICH_END(
        message,
        use(f"If the lowest {lowest}", ascending=True),
        use(f"If the highest {lowest}", ascending=False),
    )


def has_far_zeros(values: Floats, contest: Ints) -> bool:
    """Whether zeros lie further from a contest's other values than those do from each other."""
    others = pd.Series(values)[values > 0].groupby(contest[values > 0])
    least = others.min().median()
    spread = (others.max() - others.min())[others.size() > 1].median()
    return bool(values[~np.isnan(values)].min(initial=1) == 0 and 2 * spread < least > _SMALL)


def slope_on_places(table: Table, scores: pd.Series, own: object = None) -> int:
    """1 if scores rise with a column of places, −1 if they fall, and otherwise 0."""
    for name, cells in table.frame.items():
        if name != own and simplified(name) in PLACES and cells.index.is_unique:
            places = pd.to_numeric(cells, errors="coerce").reindex(scores.index)
            both = pd.concat([places, scores], axis=1).dropna().rank()
            if (
                places.min() <= 1
                and (places.dropna() % 0.5 == 0).all()
                and (both.nunique() > 2).all()
                and abs(r := both.corr().iloc[0, 1]) > 0.9
            ):
                return int(np.sign(r))
    return 0


def _deciding(own: Evidence, every: Sequence[Evidence]) -> Evidence:
    if own.clue.weight == Weight.NAME:
        return own

    def speaks_for_it(other: Evidence) -> bool:
        if other.clue.weight == Weight.VALUES and other.span != own.span:
            return False
        in_one_table = other.source == own.source and other.clue.weight < Weight.NAME
        return other.column == own.column or in_one_table

    kin = sorted([own, *filter(speaks_for_it, every)], key=lambda each: -each.clue.weight)
    best = kin[0]
    weight = kin[0].clue.weight
    rivals = [x for x in kin if x.clue.weight == weight and x.clue.lowest != best.clue.lowest]
    if rivals or weight == Weight.DOUBT:
        reasons = ", but ".join(each.reason for each in [best, *rivals[:1]])
        raise which_end(f"It is not clear which end is best: {reasons}.")
    for other in (each for each in every if each.clue.lowest and weight < Weight.ORDER):
        if other.source == own.source or other.clue.weight == Weight.ORDER:
            raise which_end(
                f"It is not clear which end of {own.column!r} is best: {other.reason}, and "
                "nothing shows whether the two are alike."
            )
    return best._replace(ascending=None)


def _by_name(name: str, values: Floats, of_sample: bool) -> Clue:
    named = sense(name, of_sample=of_sample)
    logged = "log" in name.casefold() or "ln" in words(name)
    if _MINUS_LOG.search(name) and named != "lowest":
        return Clue(Weight.NAME, False, "is named like −log10 p")
    if names_p_values(name):
        if logged and (values.max() <= 0 or values.min() >= 0):
            lowest = bool(values.max() <= 0)
            return Clue(Weight.NAME, lowest, f"holds {'' if lowest else '−'}log p")
        if values.min() >= 0 and values.max() <= 1:
            return Clue(Weight.NAME, True, "holds p-values")
    if named == "highest":
        return Clue(Weight.NAME)
    ranked = named == "lowest" and set(words(name)) & set(PLACES)
    if ranked and (values.min() < 0 or np.any(values[values < 1] > 0)):
        return Clue(Weight.DOUBT, why="is named like ranks, and has values that ranks do not")
    if named == "lowest" and (values.min() >= 0 or not of_sample):
        return Clue(Weight.NAME, True, "is named like a rank, an error or a time")
    if named == "unclear" and values.min() >= 0:
        return Clue(Weight.DOUBT, why="may hold errors, distances or times")
    if named in ("unknown", "unclear") and not of_sample:
        if values.min() < 0 < values.max():
            return Clue(Weight.SIGNS, why="holds signed effects")
        if values.max() <= 0:
            return Clue(Weight.DOUBT, why="has no value above 0")
        if not names_a_size(name):
            return Clue(Weight.DOUBT, why="names a metric that is not known")
    return Clue(Weight.NONE)


def _by_values(name: str, values: Floats) -> Clue:
    if values.max() <= 0 and len(values) >= _ENOUGH:
        for p in (10.0**values, np.exp(values)):
            if _has_uniform_bulk(p) and _has_tiny(p):
                return Clue(Weight.VALUES, True, "has values that can only be log p")
            if _has_uniform_bulk(p) and np.mean(p > 0.5) > 0.4:
                return Clue(Weight.DOUBT, why="has the values of log p")
    elif values.min() >= 0 and values.max() <= 1 and _has_tiny(values):
        if len(values) >= _ENOUGH and _has_uniform_bulk(values):
            return Clue(Weight.VALUES, True, "has values that can only be p-values")
        return Clue(Weight.DOUBT, why="may hold p-values")
    off = np.abs(np.sort(values) - np.arange(1, len(values) + 1)).mean()
    counted = len(values) > 2 and off <= 0.02 * len(values) and values.min() >= 1
    if counted and np.all(values % 0.5 == 0) and "score" not in name.casefold():
        return Clue(Weight.DOUBT, why="may hold ranks")
    return Clue(Weight.NONE)


def _has_tiny(p: Floats) -> bool:
    """P-values reach over many orders of magnitude, and most scores between 0 and 1 do not."""
    return bool(np.mean((p > 0) & (p < 1e-4)) > max(0.01, 1 / len(p)))


def _has_uniform_bulk(p: Floats) -> bool:
    """The p-values of items with no effect are spread evenly."""
    counts = np.histogram(p, np.linspace(0.2, 1, 5))[0]
    return bool(counts.sum() > 0.25 * len(p) and counts.min() > 0.4 * counts.mean())


def _by_order(values: Floats, in_file: bool) -> Clue:
    steps = np.diff(values)
    if np.count_nonzero(steps) < _SORTED or ((steps > 0).any() and (steps < 0).any()):
        return Clue(Weight.NONE)
    lowest = bool((steps > 0).any())
    # A frame in a program is often sorted with no thought of which end is best.
    weight = Weight.DOUBT if lowest and not in_file else Weight.ORDER
    return Clue(weight, lowest, f"is sorted from its {'lowest' if lowest else 'highest'} value")
