"""Notice tables of scores that have a second plausible reading."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.data.files.cells import read_numbers
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, listing

_DATASET = re.compile(r"(task|data.?set|benchmark)(?![a-z])", re.I)
_MODEL = re.compile(r"(model|method)(?![a-z])", re.I)


def check_wide_table(table: Table, models: pd.Series | None, columns: list[pd.Series]) -> None:
    """Ask about rows that look like datasets, and about columns that look like sizes."""
    names = [str(cells.name) for cells in columns]
    if models is not None and (
        all(_DATASET.match(str(name)) for name in models) or all(map(_MODEL.match, names))
    ):
        raise InputError(
            f"{table.source} has the rows {listing(models, 3)} and the columns "
            f"{listing(names, 3)}. Say what the rows are: --rows datasets, or --rows models."
        )
    values = pd.DataFrame([read_numbers(table, cells) for cells in columns]).abs()
    whole, largest = (values.fillna(0) % 1 == 0).all(axis=1), values.max(axis=1)
    usual = largest[~whole].median()
    sizes = whole & (largest > max(100, 2 * usual)) & (usual <= 100)
    if sizes.any():
        odd = listing(np.array(names)[sizes], 10)
        raise InputError(
            f"In {table.source}, {odd} hold large whole numbers, unlike the other scores. Pass "
            "over each column that is no dataset with --ignore COL, or keep all with --rows models."
        )
    if (far := largest > 300 * largest.median()).any():
        table.warnings.append(
            f"{listing(np.array(names)[far])} of {table.source} is on another scale than the rest, "
            "and counts as a dataset. If it is none, use --ignore."
        )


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
