"""Notice tables of scores that have a second plausible reading."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.data.files.cells import read_numbers
from rankdepth.data.files.guesses import Guess
from rankdepth.data.files.tables import Table
from rankdepth.errors import listing

_DATASET = re.compile(r"(task|data.?set|benchmark)(?![a-z])", re.I)
_COMPANION = (
    r"stderr|stdev|stddev|std|sem|se|sd|err|var|ci\d*(?:low|high|lo|hi|lower|upper)?|lower|upper|n"
)
_MODEL = re.compile(r"(model|method)(?![a-z])", re.I)


def check_wide_table(table: Table, models: pd.Series | None, columns: list[pd.Series]) -> None:
    """Ask about rows that look like datasets, and about columns that look like sizes."""
    names = [str(cells.name) for cells in columns]
    if models is not None and (
        all(_DATASET.match(str(name)) for name in models) or all(map(_MODEL.match, names))
    ):
        Guess.ROWS.doubt(table, rows=listing(models, 3), columns=listing(names, 3))
    values = pd.DataFrame([read_numbers(table, cells) for cells in columns]).abs()
    whole, largest = (values.fillna(0) % 1 == 0).all(axis=1), values.max(axis=1)
    usual = largest[~whole].median()
    sizes = whole & (largest > max(100, 2 * usual)) & (usual <= 100)
    if sizes.any():
        Guess.SIZES.doubt(table, names=listing(np.array(names)[sizes], 10))
    if (far := largest > 300 * largest.median()).any():
        Guess.OTHER_SCALE.doubt(table, names=listing(np.array(names)[far]))


def companions(names: Iterable[Any]) -> list[Any]:
    """The names that are another's with a word for an error or a size, or are that word alone."""
    plain = {name: re.sub(r"[\W_]", "", str(name).casefold()) for name in names}
    scores = set(plain.values())

    def of_another(word: str) -> bool:
        parts = (
            re.fullmatch(form, word) for form in (rf"(.+?)({_COMPANION})", rf"({_COMPANION})(.+)")
        )
        rests = (match[1 + i] for i, match in enumerate(parts) if match)
        return any(len(rest) > 1 and (rest in scores or rest + "mean" in scores) for rest in rests)

    return [
        name
        for name, word in plain.items()
        if re.fullmatch(r"(se|sem|sd|std|stdev|stderr|ci95)\d?", word) or of_another(word)
    ]


def reversed_metrics(cells: xr.Dataset, rows: pd.DataFrame) -> list[str]:
    """Warn of a metric on which the models that do best on the commonest one do worst."""
    metric = rows.groupby(rows["dataset"].map(str))["metric"].first()
    if metric.nunique() < 2 or cells.sizes["model"] < 4:
        return []
    scores: pd.DataFrame = (
        (cells["score"] * (1 - 2 * cells["lower_is_better"])).mean("condition").to_pandas()
    )
    ranks = scores.rank(pct=True).T.groupby(metric[scores.columns.map(str)].to_numpy()).mean().T
    agreement = ranks.corr()[metric.mode().iloc[0]]
    if len(opposed := agreement.index[agreement < -0.8]):
        return [
            f"The models that do best on {metric.mode().iloc[0]!r} do worst on {listing(opposed)}. "
            "If lower is better on one of them, use --lower-is-better."
        ]
    return []
