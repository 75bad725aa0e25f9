"""Find the rows and columns that sum up a table, or describe it, and are no part of its data."""

import re
from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Bools
from rankdepth.data.files.cells import blank
from rankdepth.data.files.tables import Table
from rankdepth.data.labels import folded
from rankdepth.errors import listing
from rankdepth.findings import Warn

#: The labels of a row that is the sum or the mean of the others.
_TOTALS = ("total", "grand total", "sum", "mean", "average", "avg")
#: Those of any row that sums up a table, as pandas' `describe` and people label them.
SUMMARIES = (
    *_TOTALS, "overall", "median", "std", "sd", "stdev", "se", "sem", "var", "count", "min", "max",
    "25%", "50%", "75%", "accuracy",
)  # fmt: skip

_OVER_COLUMNS = "rank|average|avg|mean|total|overall"
#: What stands beside a question's scores, and is none: its gold answer, or a sum over the models.
NO_SCORE = re.compile(
    rf"({_OVER_COLUMNS}|sum|count|target|label|gold|answer|difficulty)\b"
    r"|(n|num|any|all)[\W_]+(correct|right|passed|solved|models)",
    re.I,
)
#: What stands beside a model's scores on datasets, and is none: its size, or a sum over those.
NO_DATASET = re.compile(rf"\W*({_OVER_COLUMNS}|param(eter)?s|size)\b", re.I)


def is_total(label: Any) -> bool:
    """Whether a label is that of a spreadsheet's sum or mean."""
    return folded(label) in _TOTALS


def equal_when_rounded(values: Any, reference: Any) -> Bools:
    """Whether numbers agree as closely as a spreadsheet's total does with what it sums up."""
    return np.isclose(values, reference, rtol=0.01, atol=0.005)


def warn_of_columns(table: Table, names: list[Any], role: str) -> None:
    """Say that these columns of a wide table are left out, as being no "model" or "dataset"."""
    said = f"Left out of {table.source}, since they are not named like {role}s"
    table.add(Warn.NOT_SCORES(f"{said}: {listing(names)}."))


def without_totals(table: Table, long: pd.DataFrame) -> pd.DataFrame:
    """The `long` scores without any model or dataset that is a total of the others.

    A model that is called "mean" may be a baseline, so its numbers decide.
    """
    for role, across in (("model", "dataset"), ("dataset", "model")):
        for label in filter(is_total, long[role].unique()):
            own = long[role] == label
            others = long[~own].groupby(across)["score"].agg(["sum", "mean"])
            given = long[own].groupby(across)["score"].mean().reindex(others.index)
            close = equal_when_rounded(others.to_numpy(), given.to_numpy()[:, None])
            if role == "dataset" or close.all(axis=0).any() or "total" in folded(label):
                long = long[~own]
                what = "sums up the others, and is left out"
            else:
                what = "is read as a model, since it does not sum up the others"
            table.add(Warn.SUMMARY_ROW(f"{listing([label])} in {table.source} {what}."))
    return long


def drop_summaries(table: Table, units: pd.Series, unit: str, models: pd.Series | None) -> None:
    """Drop the rows whose question or fold is a word such as "mean", or is blank beside one.

    Among numbered `units` the word alone decides, so a row of medians or of counts goes too.
    """
    labels = units if models is None else units.mask(blank(units), models.to_numpy())
    rows = labels.isin([x for x in labels.unique() if folded(x) in SUMMARIES]).to_numpy()
    # Where most labels are words, one of them may as well be "mean".
    if pd.Series(units.unique()).map(str).str.isalpha().sum() > len(SUMMARIES):
        rows = rows & blank(units)
    if not rows.any():
        return
    where = f"{table.source}, {table.unit} {units.index[int(rows.argmax())]}"
    first, *more = labels[rows].unique()
    said = f"{listing([first])} in {where}, is no {unit}, and is left out."
    if more:
        said += f" The same goes for {listing(more)}."
    table.add(Warn.SUMMARY_ROW(said))
    table.keep(~rows)
