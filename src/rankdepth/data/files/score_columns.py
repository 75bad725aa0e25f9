"""Turn tables into an array of scores."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.data.files.cells import (
    as_labels,
    find_column,
    is_numeric,
    lookalike_warnings,
    read_labels,
    read_numbers,
    sorted_labels,
    usual_column,
)
from rankdepth.data.files.score_bounds import Bound, with_bounds
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, check_options, counted, listing


class ScoreColumns(TypedDict, total=False):
    """Which column holds what, and how scores are scaled. Columns with usual names are found."""

    model: str | None
    dataset: str | None
    score: str | None
    condition: str | None
    #: Tells repeated runs of one cell apart. They are averaged.
    seed: str | None
    metric: str | None
    #: The range of the raw scores: a number, or one per dataset. Or a model's name: the `low`
    #: model then scores 0, and the `high` model 1. By default, each condition's observed range.
    low: Bound
    high: Bound
    #: Datasets or metrics on which less is better, or True for all.
    lower_is_better: Iterable[Any] | bool
    #: Drop datasets that a condition lacks, and then models with a missing score.
    drop_incomplete: bool


_USUAL = {
    "model": ("model", "model_name", "method", "algorithm", "backbone", "system"),
    "dataset": ("dataset", "dataset_name", "task", "benchmark"),
    "score": (
        "score",
        "value",
        "test_metric",
        "result",
        "accuracy",
        "acc",
        "error",
        "loss",
        "rmse",
    ),
    "condition": ("condition",),
    "seed": ("seed", "random_seed"),
    "metric": ("metric",),
}
USUAL_NAMES = [name for names in _USUAL.values() for name in names]
_DIMS = ("condition", "model", "dataset")
_NOT_A_DATASET = re.compile(r"\W*(rank|average|avg|mean|total|overall|param(eter)?s|size)\b", re.I)
_LOSS = re.compile(
    r"(?<![a-z])(r?msl?e|s?mape|mae|wer|cer|nll|ece|fid|ppl|crps|err|perplexity|brier|latency)(?![a-z])"
    r"|error|loss(?![a-z])",
    re.I,
)


def read_cells(
    tables: Mapping[Any, Table], options: Mapping[str, Any]
) -> tuple[xr.Dataset, tuple[str, ...], tuple[str, ...]]:
    """The fields of `Scores`, from one table with a condition column or a table per condition."""
    check_options(options, ScoreColumns)
    rows = pd.concat(
        [_long_rows(table, name, options) for name, table in tables.items()], ignore_index=True
    )
    notes = [note for table in tables.values() for note in table.notes]
    doubts = [doubt for table in tables.values() for doubt in table.warnings]
    if missing := rows["score"].isna().sum():
        notes.append(f"{counted(missing, 'score')} missing.")
    cells = _average(rows)
    for dim in _DIMS:
        doubts += lookalike_warnings(cells[dim].values, f"{dim}s")
    if cells["n_seeds"].max() > 1:
        notes.append(f"Averaged up to {int(cells['n_seeds'].max())} seeds for each score.")
    lower = _direction(rows, options.get("lower_is_better", ()), doubts)
    if options.get("drop_incomplete"):
        cells, dropped = drop_gaps(cells)
        notes += dropped
    names = cells["dataset"].values
    cells["lower_is_better"] = ("dataset", np.array([str(name) in lower for name in names]))
    cells = with_bounds(cells, options.get("low"), options.get("high"), notes, doubts)

    if (
        tied := (cells["score"].max("model") == cells["score"].min("model"))
        & (cells["score"].count("model") > 1)
    ).any():
        tied_on = names[tied.any("condition").values]
        doubts.append(
            f"All models tie on {counted(len(tied_on), 'dataset')}, under at least one condition: "
            f"{listing(tied_on)}."
        )
    return cells, tuple(notes), tuple(doubts)


def describe_gaps(cells: xr.Dataset) -> str:
    """List the missing cells."""
    gaps = np.argwhere(np.isnan(cells["score"].values))
    labels = [cells[dim].values.tolist() for dim in _DIMS]
    shown = "; ".join(
        f"{labels[1][m]!r} on {labels[2][d]!r} under {labels[0][c]!r}" for c, m, d in gaps[:8]
    )
    models = listing(labels[1][m] for m in np.unique(gaps[:, 1]))
    rest = f"; and {len(gaps) - 8:,} more, of the models {models}" * (len(gaps) > 8)
    return f"The table lacks {counted(len(gaps), 'score')}: {shown}{rest}."


def drop_gaps(cells: xr.Dataset) -> tuple[xr.Dataset, list[str]]:
    """Drop the datasets that some condition lacks, and then the models with a missing score."""
    present = cells["score"].notnull()
    datasets = present.any("model").all("condition").values
    models = present.isel(dataset=datasets).all(("condition", "dataset")).values
    if models.sum() < 2 or not datasets.any():
        raise InputError(f"Fewer than two models have every score. {describe_gaps(cells)}")
    notes = [
        f"Dropped as incomplete, {counted((~kept).sum(), dim)}: "
        f"{listing(cells[dim].values[~kept], 20)}."
        for dim, kept in (("dataset", datasets), ("model", models))
        if not kept.all()
    ]
    return cells.isel(model=models, dataset=datasets), notes


def _long_rows(table: Table, name: Any, options: Mapping[str, Any]) -> pd.DataFrame:
    """A row per score, with the columns condition, model, dataset, seed, metric and score."""
    given = {role: options[role] for role in _USUAL if options.get(role) is not None}
    free = Table(table.frame.loc[:, ~table.frame.columns.isin(list(given.values()))])
    names = {role: given.get(role, usual_column(free, usual)) for role, usual in _USUAL.items()}
    column = {role: find_column(table, n, role) for role, n in names.items() if n is not None}
    if "model" not in column and table.row_names is not None:
        column["model"] = table.row_names
    rest = [
        c for _, c in table.frame.items() if c.name not in [each.name for each in column.values()]
    ]
    numeric = [cells for cells in rest if is_numeric(cells)]
    if "dataset" in column and "score" not in column and len(numeric) == 1:
        column["score"] = numeric[0]
    wide = not column.keys() & {"dataset", "score"} and rest and len(numeric) == len(rest)
    if lacking := [
        role
        for role in (("model",) if wide else ("model", "dataset", "score"))
        if role not in column
    ]:
        raise InputError(
            f"Cannot tell the {lacking[0]} column of {table.source} from "
            f"{listing(table.frame.columns, 20)}. "
            f"Name it with --{lacking[0]}. A wide table needs a row per model, not per dataset."
        )
    if wide and (others := [c.name for c in rest if _NOT_A_DATASET.match(str(c.name))]):
        table.warnings.append(
            f"Left out of {table.source}, since they are not named like datasets: "
            f"{listing(others)}."
        )
        rest = [cells for cells in rest if cells.name not in others] or rest
    datasets = f"; a column for each dataset, {listing(c.name for c in rest)}" * bool(wide)
    read_as = "; ".join(f"{role} {str(cells.name)!r}" for role, cells in column.items())
    table.notes.append(f"Columns: {read_as}{datasets}.")
    score = column.pop("score", None)
    rows = {"condition": name, "seed": "", "metric": "" if score is None else str(score.name)}
    for role, cells in column.items():
        (codes,), labels = read_labels(table, cells)
        rows[role] = labels.to_numpy(object)[codes]
    parts = []
    for cells in rest if score is None else [score]:
        numbers = read_numbers(table, cells)
        if np.isinf(numbers).any():
            raise InputError(f"{table.place(cells, int(np.isinf(numbers).argmax()))} is infinite.")
        parts.append(pd.DataFrame({"dataset": cells.name} | rows | {"score": numbers}))
    return pd.concat(parts)


def _average(rows: pd.DataFrame) -> xr.Dataset:
    codes, coords = [], {}
    for dim in _DIMS:
        code, labels = pd.factorize(rows[dim])
        merged, labels = as_labels(labels).factorize()
        code, labels = merged[code], as_labels(labels)
        if dim != "condition":
            (code,), labels = sorted_labels([code], labels)
        codes.append(code)
        coords[dim] = labels.to_numpy()
    shape = tuple(map(len, coords.values()))
    limits.check_limit("models", shape[1], limits.MODELS, "Use Rankings for so long a leaderboard.")
    limits.check_limit(
        "conditions", shape[0], limits.CONDITIONS, "Is the condition column the right one?"
    )
    limits.check_limit(
        "cells of scores", np.prod(shape, dtype=float), limits.SCORE_CELLS, "Select fewer datasets."
    )
    if shape[1] < 2:
        raise InputError(f"A leaderboard needs two or more models; got {listing(coords['model'])}.")
    metrics = rows.groupby("dataset", sort=False)["metric"].unique()
    if len(mixed := metrics[metrics.map(len) > 1]):
        raise InputError(
            f"The dataset {mixed.index[0]!r} has several metrics, {listing(mixed.iloc[0])}. "
            "Keep one, or give each its own dataset name."
        )
    cell = np.ravel_multi_index(codes, shape)
    if (repeated := rows.assign(cell=cell).duplicated(["cell", "seed"])).any():
        row = rows[repeated].iloc[0]
        raise InputError(
            f"{row['model']!r} has more than one score on {row['dataset']!r} under "
            f"{row['condition']!r}. "
            "Name the column that tells them apart, with --condition or --seed."
        )
    # Sorting makes the sums, to their last digit, free of the order of the rows.
    order = np.argsort(rows["score"].to_numpy())
    grouped = rows["score"].iloc[order].groupby(cell[order]).agg(["mean", "var", "count"])
    grouped = grouped.reindex(range(np.prod(shape))).fillna({"count": 0}).astype({"count": int})
    names = {"score": "mean", "variance": "var", "n_seeds": "count"}
    cells = xr.Dataset(
        {k: (_DIMS, grouped[v].to_numpy().reshape(shape)) for k, v in names.items()}, coords
    )
    for dim in _DIMS:
        if (empty := cells["n_seeds"].sum([d for d in _DIMS if d != dim]).values == 0).any():
            raise InputError(f"The {dim} {listing(coords[dim][empty])} has no scores at all.")
    return cells


def _direction(rows: pd.DataFrame, marked: Any, doubts: list[str]) -> set[str]:
    """The datasets on which less is better."""
    metric = {str(d): str(m) for d, m in rows.groupby("dataset")["metric"].first().items()}
    if isinstance(marked, bool):
        marked = list(metric) if marked else []
    names = {marked} if isinstance(marked, str) else set(map(str, marked or ()))
    if unknown := sorted(names - {*metric, *metric.values()}):
        raise InputError(
            f"lower_is_better names no dataset or metric {listing(unknown)}. The datasets are "
            f"{listing(metric, 20)}, and the metrics {listing(sorted(set(metric.values())))}."
        )
    lower = {dataset for dataset, own in metric.items() if {dataset, own} & names}
    if suspect := [d for d, own in metric.items() if d not in lower and _LOSS.search(own or d)]:
        doubts.append(
            f"The metric {metric[suspect[0]] or suspect[0]!r} of {listing(suspect)} looks like an "
            "error or a loss, but "
            "higher scores are read as better. If lower is better, use --lower-is-better "
            "(lower_is_better=)."
        )
    return lower
