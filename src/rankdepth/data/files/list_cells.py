"""Read one list from its columns: its items in order, or its items with their scores."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats
from rankdepth.data.files.alleles import read_alleles
from rankdepth.data.files.cells import blank, read_labels, read_numbers, written_ranks
from rankdepth.data.files.directions import Clue, Evidence, Weight, evidence_of, settled
from rankdepth.data.files.layout import simplified
from rankdepth.data.files.metrics import names_p_values, words
from rankdepth.data.files.summaries import equal_when_rounded, is_total
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, counted
from rankdepth.findings import Note, Warn

MIN_ITEMS = 3

Duplicates = Literal["error", "best"]


class Column(NamedTuple):
    """One list as it was given. The lowest key is best, and NaN is missing."""

    name: str
    items: pd.Index
    keys: Floats
    #: The scores as they were given, if there were any.
    scores: Floats | None = None
    #: What says which end is best. Until `directed` has weighed it, the keys put the highest first.
    evidence: Evidence | None = None
    #: By item, the alleles that a signed effect is about.
    alleles: pd.DataFrame | None = None

    def told(self, ascending: bool | None) -> "Column":
        """With the user's choice of the direction."""
        if self.evidence is None:
            return self
        return self._replace(evidence=self.evidence._replace(ascending=ascending))


def order_column(table: Table, cells: pd.Series, name: str) -> Column:
    """A list from its items, best first. Blanks at its end only pad it to its neighbours."""
    # R pads with NA. One NA may be an item, and several in a row cannot be.
    padding = cells.isin(["NA"]).to_numpy() & (cells.iloc[-2:].tolist() == ["NA", "NA"])
    filled = np.flatnonzero(~blank(cells) & ~padding)
    if not len(filled):
        raise InputError(f"The list {name!r} is empty.")
    (codes,), labels = read_labels(table, cells.iloc[: filled[-1] + 1])
    return Column(name, labels[codes], np.arange(len(codes), dtype=float))


def score_column(
    table: Table,
    items: pd.Series,
    cells: pd.Series,
    name: str | None,
    ascending: bool | None,
    absolute: bool,
) -> Column:
    """A list from its items and their scores. With no `name`, it has that of their column."""
    items, cells = _with_items(table, items, cells)
    (codes,), labels = read_labels(table, items)
    ranks = written_ranks(cells)
    scores = read_numbers(table, cells) if ranks is None else ranks
    if is_total(last := labels[codes[-1]]) and len(codes) > MIN_ITEMS:
        sums = np.nansum(scores[:-1]), np.nanmean(scores[:-1])
        dropped = equal_when_rounded(scores[-1], sums).any()
        what = "sums up the others, and is left out" if dropped else "is ranked as an item"
        table.add(Warn.SUMMARY_ROW(f"The last row of {table.source}, {last!r}, {what}."))
        if dropped:
            cells = cells.iloc[:-1]
            codes = codes[:-1]
            scores = scores[:-1]
    evidence = evidence_of(table, cells, scores, of_sample=name is None)
    if absolute:
        evidence = evidence._replace(clue=Clue(Weight.NAME))
    elif ranks is not None:
        evidence = evidence._replace(clue=Clue(Weight.NAME, True, "holds ranks"))
        table.add(Note.TIES(f"{str(cells.name)!r} holds ranks; those in one band are tied."))
    signed = (scores < 0).any() and (scores > 0).any() and not names_p_values(cells.name)
    ratios = bool({"or", "odds", "hr"} & set(words(cells.name))) and np.all(~(scores <= 0))
    alleles = read_alleles(table, cells.index) if (signed or ratios) and not absolute else None
    keys = -(np.abs(scores) if absolute else scores)
    name = str(cells.name) if name is None else name
    return Column(name, labels[codes], keys, scores, evidence, alleles).told(ascending)


def signed_column(
    table: Table, items: pd.Series, p_values: pd.Series, signs: pd.Series, name: str, absolute: bool
) -> Column:
    """A list whose score is −log10 of a p-value, with the sign of another column."""
    items, p_values, signs = _with_items(table, items, p_values, signs)
    (codes,), labels = read_labels(table, items)
    p = read_numbers(table, p_values)
    sign = np.sign(read_numbers(table, signs))
    logged = "log" in simplified(p_values.name) and not ((p < 0).any() and (p > 0).any())
    if not logged and (outside := (p < 0) | (p > 1)).any():
        raise InputError(
            f"{table.place(p_values, int(outside.argmax()))} is not from 0 to 1. With --sign, "
            "--score names a column of p-values. If it holds −log10 p, put 'log' in its heading."
        )
    if not (sign < 0).any():
        raise InputError(
            f"The column {str(signs.name)!r} of {table.source} has no negative value, so it gives "
            "no direction. For --sign, name a log fold change or a signed statistic."
        )
    if logged:
        table.add(Note.CODING(f"{str(p_values.name)!r} holds logarithms already."))
    scores = sign * np.abs(p if logged else np.log10(np.maximum(p, 5e-324))) + 0.0
    if absolute:
        return Column(name, labels[codes], -np.abs(scores), scores)
    return Column(name, labels[codes], -scores, scores, None, read_alleles(table, items.index))


def directed(lists: Sequence[Column]) -> list[Column]:
    """The lists with their best ends settled, from the evidence of them all."""
    deciding = iter(settled([each.evidence for each in lists if each.evidence]))
    return [each._replace(evidence=next(deciding)) if each.evidence else each for each in lists]


def _with_items(table: Table, items: pd.Series, *columns: pd.Series) -> list[pd.Series]:
    """The rows that name an item."""
    if (unnamed := blank(items)).any() and not unnamed.all():
        first = table.place(items, int(unnamed.argmax()))
        count = counted(unnamed.sum(), "row")
        # In a table of blocks, a shorter block ends in empty rows.
        if not all(blank(cells)[unnamed].all() for cells in columns):
            table.add(Warn.NO_ITEM(f"Dropped {count} with no item: see {first}."))
        return [cells[~unnamed] for cells in (items, *columns)]
    return [items, *columns]
