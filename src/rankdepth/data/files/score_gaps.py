"""Name the scores that a table lacks, and drop what is incomplete."""

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.errors import InputError, counted, listing
from rankdepth.findings import Finding, Note

DIMS = ("condition", "model", "dataset")


def unit_of(cells: xr.Dataset) -> str:
    """What lies along the dimension of the datasets: a "question", a "fold" or a "dataset"."""
    if "by_question" in cells:
        return "question"
    return "fold" if "n_folds" in cells else "dataset"


def describe_gaps(cells: xr.Dataset) -> str:
    """List the missing cells."""
    gaps = np.argwhere(np.isnan(cells["score"].values))
    labels = [cells[dim].values.tolist() for dim in DIMS]
    shown = "; ".join(
        f"{labels[1][m]!r} on {labels[2][d]!r} under {labels[0][c]!r}" for c, m, d in gaps[:8]
    )
    if len(gaps) > 8:
        models = listing(labels[1][m] for m in np.unique(gaps[:, 1]))
        shown += f"; and {len(gaps) - 8:,} more, of the models {models}"
    return f"The table lacks {counted(len(gaps), 'score')}: {shown}."


def without_idle_models(cells: xr.Dataset, drop: bool) -> tuple[xr.Dataset, list[Finding]]:
    """A model with no score at all is refused, unless it may be dropped."""
    idle = cells["score"].isnull().all(("condition", "dataset")).values
    if not idle.any():
        return cells, []
    names = listing(cells["model"].values[idle])
    enough = (~idle).sum() > 1
    if not drop or not enough:
        remedy = " To leave it out, use --drop-incomplete." if enough else ""
        raise InputError(f"The model {names} has no scores at all.{remedy}")
    return cells.isel(model=~idle), [Note.MISSING_SCORES(f"Dropped, with no scores: {names}.")]


def drop_gaps(cells: xr.Dataset) -> tuple[xr.Dataset, list[Finding]]:
    """Drop the datasets that some condition lacks, and then the models with a missing score.

    A model that leads is kept, at the cost of the datasets that it lacks. So is every model, where
    the datasets are questions or folds.
    """
    present = cells["score"].notnull()
    unit = unit_of(cells)
    datasets = present.any("model").all("condition").values
    needed = present.isel(model=_leaders(cells) if unit == "dataset" else slice(None)).all(
        ("condition", "model")
    )
    datasets = needed.values if needed.sum() >= min(2, datasets.sum()) else datasets
    models = present.isel(dataset=datasets).all(("condition", "dataset")).values
    if models.sum() < 2 or not datasets.any():
        raise InputError(f"Fewer than two models have every score. {describe_gaps(cells)}")
    notes = [
        Note.MISSING_SCORES(
            f"Dropped as incomplete, {counted((~kept).sum(), dim.replace('dataset', unit))}: "
            f"{listing(cells[dim].values[~kept], 20)}."
        )
        for dim, kept in (("dataset", datasets), ("model", models))
        if not kept.all()
    ]
    return cells.isel(model=models, dataset=datasets), notes


def _leaders(cells: xr.Dataset) -> list[int]:
    """The best models on the datasets that they have: by mean rank, and by mean scaled score."""
    score = cells["score"] * (1 - 2 * cells["lower_is_better"])
    table = pd.DataFrame(score.transpose("model", ...).values.reshape(cells.sizes["model"], -1))
    scaled = (table - table.min()) / (table.max() - table.min())
    ranks = (table.rank() - 0.5) / table.count()
    return sorted({int(each.mean(axis=1).fillna(0).idxmax()) for each in (scaled, ranks)})
