"""A table of what is known of each item or group, as columns of numbers."""

import numpy as np
import pandas as pd

from rankdepth.data.files.cells import is_numeric, read_numbers
from rankdepth.data.files.layout import MISSING
from rankdepth.data.files.tables import frame_table
from rankdepth.errors import InputError, listing
from rankdepth.findings import Finding, Warn

_MOST_LEVELS = 50


def covariate_columns(
    items: pd.Index, frame: pd.DataFrame | None, of: str
) -> tuple[pd.DataFrame, list[Finding]]:
    """A row for each of the `items`, and a warning for those that the table lacks. `of` names them.

    A category gets a column for each level but its commonest. A missing value gets the mean, or
    that level, and a column of its own that marks it.
    """
    if frame is None:
        return pd.DataFrame(index=range(len(items)), dtype=float), []
    table = frame_table(frame)
    labels = table.frame.index.map(str)
    if labels.has_duplicates:
        raise InputError(f"The {of} covariates repeat {listing(labels[labels.duplicated()])}.")
    rows = labels.get_indexer(items.map(str))
    columns = {}
    absent = f"The {of} covariates have no row for {listing(items[rows < 0])}"
    if (rows < 0).mean() >= 0.5:
        raise InputError(f"{absent}. Their rows are {listing(labels)}.")
    for name, cells in table.frame.items():
        if is_numeric(cells) and not isinstance(cells.dtype, pd.CategoricalDtype):
            values = np.where(rows < 0, np.nan, read_numbers(table, cells)[rows])
            if np.isinf(values).any() or (missing := np.isnan(values)).all():
                raise InputError(f"The {of} covariate {name!r} is infinite, or has no value.")
            columns[str(name)] = np.where(missing, np.nanmean(values), values)
        else:
            text = pd.Series([str(x).strip() for x in cells.iloc[rows]])
            missing = (
                text.str.casefold().isin(MISSING - {"none"}) | cells.isna().to_numpy()[rows]
            ).to_numpy() | (rows < 0)
            base, *levels = [*text[~missing].sort_values().value_counts().index] or [""]
            if len(levels) > min(_MOST_LEVELS, len(items) - 2):
                raise InputError(f"The {of} covariate {name!r} has too many different values.")
            for level in levels:
                columns[f"{name}: {level} against {base}"] = 1.0 * ((text == level) & ~missing)
        if missing.any() and not any(np.array_equal(missing, own) for own in columns.values()):
            columns[f"{name}: missing"] = 1.0 * missing
    lacking = [Warn.NO_COVARIATES(f"{absent}, so their values are missing.")]
    return pd.DataFrame(columns), lacking if rows.min() < 0 else []
