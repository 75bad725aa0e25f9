"""Turn tables into an array of scores."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.data.files.cells import (
    find_column,
    is_numeric,
    joined_column,
    one_spelling,
    read_finite_or_missing,
    read_labels,
    usual_column,
)
from rankdepth.data.files.folds import with_folds
from rankdepth.data.files.layout import simplified
from rankdepth.data.files.question_columns import MANY, question_cells, question_roles
from rankdepth.data.files.score_bounds import Bound, with_bounds
from rankdepth.data.files.score_checks import check_wide_table, companions, without_code
from rankdepth.data.files.score_directions import ask_if_reversed, file_sense, lower_datasets
from rankdepth.data.files.score_gaps import DIMS, drop_gaps, without_idle_models
from rankdepth.data.files.score_names import USUAL
from rankdepth.data.files.summaries import NO_DATASET, warn_of_columns, without_totals
from rankdepth.data.files.tables import Table, refuse_options
from rankdepth.data.labels import as_labels, lookalike_warnings, sorted_labels
from rankdepth.errors import (
    InputError,
    as_list,
    check_choice,
    check_options,
    counted,
    listing,
)
from rankdepth.findings import Ask, Finding, Note, Warn, use


class ScoreColumns(TypedDict, total=False):
    """Which column holds what, and how scores are scaled. Columns with usual names are found."""

    #: Several columns may name a model, or a dataset, together.
    model: str | Sequence[str] | None
    dataset: str | Sequence[str] | None
    #: For a row for each model and question.
    question: str | Sequence[str] | None
    #: What a blank answer is: "wrong", or "missing".
    blank: str | None
    #: A number that stands for no score, or "none".
    missing_code: float | str | None
    #: For folds of cross-validation: their column, and into how many each round cut the data.
    fold: str | None
    n_folds: float | None
    score: str | None
    condition: str | None
    #: Tells repeated runs of one cell apart. They are averaged.
    seed: str | None
    metric: str | None
    #: Keep only the rows of this metric.
    use_metric: str | None
    #: In a wide table, what each row is: "models" or "datasets".
    rows: str | None
    #: The range of the raw scores: a number, or one per dataset. Or a model's name: the `low`
    #: model then scores 0, and the `high` model 1. By default, each condition's observed range.
    low: Bound
    high: Bound
    #: Datasets or metrics on which less is better, or True for all.
    lower_is_better: Iterable[Any] | bool
    #: Those on which more is, where their names do not say so.
    higher_is_better: Iterable[Any] | bool
    #: Drop datasets that a condition lacks, and then models with a missing score.
    drop_incomplete: bool


_RUN = r"(iteration|repeat|repetition|replicate|trial)(id|number)?"


def read_cells(
    tables: Mapping[Any, Table], options: Mapping[str, Any]
) -> tuple[xr.Dataset, tuple[Finding, ...]]:
    """The fields of `Scores`, from one table with a condition column or a table per condition."""
    check_options(options, ScoreColumns)
    own = [with_folds(table, options) for table in tables.values()]
    roles = list(map(question_roles, tables.values(), own))
    if all(roles):
        cells = question_cells(tables, roles, list(own))
        cells, idle = without_idle_models(cells, options.get("drop_incomplete", False))
        cells, dropped = drop_gaps(cells) if options.get("drop_incomplete") else (cells, [])
        found = [each for table in tables.values() for each in table.findings]
        return cells, (*found, *idle, *dropped)
    refuse_options(options, "A table of scores on datasets", ["blank"])
    rows = pd.concat(map(_long_rows, tables.values(), tables, own), ignore_index=True)
    found = [each for table in tables.values() for each in table.findings]
    if missing := rows["score"].isna().sum():
        found.append(Note.MISSING_SCORES(f"{counted(missing, 'score')} missing."))
    cells = _average(rows, next(iter(tables.values())).frame.columns)
    cells, dropped = without_idle_models(cells, options.get("drop_incomplete", False))
    found += dropped
    if cells.sizes["dataset"] >= MANY and rows["score"].dropna().isin([0, 1]).all():
        found.append(
            Warn.BINARY_SCORES(
                "Every score is 0 or 1, as for questions, and these are read as datasets. For "
                "shares correct, leave out --rows, and name any questions' column with --question."
            )
        )
    for dim in DIMS:
        found += lookalike_warnings(cells[dim].values, f"{dim}s")
    if (most := int(cells["n_seeds"].max())) > 1:
        found.append(Note.AVERAGED(f"Averaged up to {most} seeds for each score."))
    lower = lower_datasets(rows, options)
    flags = [lower.get(str(name), False) for name in cells["dataset"].values]
    cells["lower_is_better"] = "dataset", np.array(flags)
    suites = cells["score"].notnull().any("model").sum("condition").max() == 1
    if suites and cells.sizes["condition"] > 1:
        said = "No dataset is under two conditions, so they are compared as suites."
        found.append(Note.SUITES(said))
    elif options.get("drop_incomplete"):
        cells, dropped = drop_gaps(cells)
        found += dropped
    ask_if_reversed(cells, rows, lower, options)
    cells = with_bounds(cells, options.get("low"), options.get("high"), found)

    score = cells["score"]
    if (tied := (score.max("model") == score.min("model")) & (score.count("model") > 1)).any():
        names = cells["dataset"].values[tied.any("condition").values]
        where = f"on {counted(len(names), 'dataset')}, under at least one condition"
        found.append(Warn.ALL_TIE(f"All models tie {where}: {listing(names)}."))
    return cells, tuple(found)


def _long_rows(table: Table, name: Any, options: Mapping[str, Any]) -> pd.DataFrame:
    """A row per score, with the columns condition, model, dataset, seed, metric and score."""
    column, across, headed = _columns(table, options)
    read_as = "; ".join(f"{role} {str(cells.name)!r}" for role, cells in column.items())
    if headed:
        read_as += f"; a column for each {across}, {listing(c.name for c in headed)}"
    table.add(Note.COLUMNS(f"Columns: {read_as}."))

    score = column.pop("score", None)
    rows = {"condition": name, "seed": "", "metric": "" if score is None else str(score.name)}
    for role, cells in column.items():
        (codes,), labels = read_labels(table, cells)
        if role == "dataset" and "model" in column:
            codes = one_spelling(table, codes, labels, pd.factorize(column["model"])[0])
        rows[role] = labels.to_numpy(object)[codes]
    parts = [
        pd.DataFrame({across: cells.name} | rows | {"score": read_finite_or_missing(table, cells)})
        for cells in headed or [score]
    ]
    long = pd.concat(parts, ignore_index=True).assign(file_sense=file_sense(table, parts, score))
    long["score"] = without_code(table, long["score"].to_numpy(), options.get("missing_code"))
    long = without_totals(table, long)
    if not headed:
        others = _companions_left_out(table, long["dataset"].unique(), "dataset")
        long = long[~long["dataset"].isin(others)]
    if (wanted := options.get("use_metric")) is not None:
        check_choice("use_metric", wanted, list(map(str, long["metric"].unique())))
        long = long[long["metric"].map(str) == wanted]
    return long


class _Columns(NamedTuple):
    """What each column of a table of scores holds."""

    by_role: dict[str, pd.Series]
    #: What the headings of a wide table name: a "dataset" or a "model".
    across: str
    #: A wide table's columns of scores. A long table has none, and has the role "score".
    headed: list[pd.Series]


def _columns(table: Table, options: Mapping[str, Any]) -> _Columns:
    """Give the columns their roles, by the user's word or by their names."""
    given = {role: options[role] for role in USUAL if options.get(role) is not None}
    for role in ("model", "dataset"):
        if role in given:
            given[role] = joined_column(table, as_list(given[role]), role)
    if options.get("rows") is not None:
        check_choice("rows", options["rows"], ("models", "datasets"))
    free = Table(table.frame.loc[:, ~table.frame.columns.isin(list(given.values()))])
    names = {role: given.get(role, usual_column(free, usual)) for role, usual in USUAL.items()}
    column = {role: find_column(table, n, role) for role, n in names.items() if n is not None}
    across = _across(table, column, options.get("rows"))
    taken = [cells.name for cells in column.values()]
    rest = [cells for _, cells in table.frame.items() if cells.name not in taken]
    numeric = [cells for cells in rest if is_numeric(cells)]
    if {"model", "dataset"} <= column.keys() and "score" not in column and len(numeric) == 1:
        column["score"] = numeric[0]

    if not column.keys() & {across, "score"} and rest and len(numeric) == len(rest):
        _require(table, column, ["model" if across == "dataset" else "dataset"], rest)
        headed = _score_columns(table, rest, across)
        if not options.get("rows"):
            check_wide_table(table, column.get("model"), headed)
        return _Columns(column, across, headed)
    refuse_options(options, "A table with a row for each score", ["rows"])
    if "score" in column and "seed" not in column:
        column |= _runs(rest)
    _require(table, column, ["model", "dataset", "score"], rest)
    if "score" not in given:
        _ask_if_rival_score(table, column["score"].name, [cells.name for cells in numeric])
    return _Columns(column, across, [])


def _require(
    table: Table, column: Mapping[str, pd.Series], roles: list[str], rest: list[pd.Series]
) -> None:
    """Refuse a table in which one of these roles has no column. The `rest` have no role."""
    lacking = next((role for role in roles if role not in column), None)
    if lacking is None:
        return
    index = [] if table.row_names is None else [table.row_names.name]
    message = (
        f"Cannot tell the {lacking} column of {table.source} from "
        f"{listing([*index, *table.frame.columns], 20)}. Name it with --{lacking}."
    )
    if lacking == "model":
        message += " With a file for each model, name its --question."
    elif lacking == "dataset":
        message += " For questions or folds, use --question or --fold."
    text = [cells.name for cells in rest if not is_numeric(cells)]
    if 0 < len(text) < len(rest) / 2:
        message += f" If the table is wide, pass over {listing(text)} with --ignore."
    raise InputError(message)


def _ask_if_rival_score(table: Table, score: Any, numeric: list[Any]) -> None:
    """Ask which column holds the scores, if another one has a usual name for them too."""
    rival = usual_column(Table(pd.DataFrame(columns=numeric)), USUAL["score"])
    if rival not in (None, score):
        raise Ask.WHICH_SCORE(
            f"In {table.source}, each of {listing([score, rival])} may hold the scores.",
            *(use(f"For {each!r}", score=each) for each in (score, rival)),
        )


def _score_columns(table: Table, columns: list[pd.Series], across: str) -> list[pd.Series]:
    """A wide table's columns, without those that sum up the others or give their errors."""
    if others := [cells.name for cells in columns if NO_DATASET.match(str(cells.name))]:
        warn_of_columns(table, others, across)
        columns = [cells for cells in columns if cells.name not in others] or columns
    others = _companions_left_out(table, [cells.name for cells in columns], across)
    return [cells for cells in columns if cells.name not in others]


def _companions_left_out(table: Table, names: Sequence[Any], role: str) -> list[Any]:
    """The names of other scores' errors or sizes, with a warning. At least one name stays."""
    others = companions(names)
    if not 0 < len(others) < len(names):
        return []
    table.add(
        Warn.NOT_SCORES(
            f"Left out of {table.source}, as the errors or sizes of other scores: "
            f"{listing(others)}. If they are {role}s, rename them."
        )
    )
    return others


def _across(table: Table, column: dict[str, pd.Series], rows: str | None) -> str:
    """What the columns of a wide table would be. This gives its row names their role."""
    down = (
        "dataset"
        if rows == "datasets" or (not rows and "model" not in column and "dataset" in column)
        else "model"
    )
    if down not in column and table.row_names is not None:
        column[down] = table.row_names
    elif down not in column and rows:
        column[down] = table.frame.iloc[:, 0]
    if "model" not in column and "score" in column and table.row_names is not None:
        column["model"] = table.row_names
    return "model" if down == "dataset" else "dataset"


def _runs(rest: list[pd.Series]) -> dict[str, pd.Series]:
    """The one other column, if its name says that it numbers repeated runs."""
    if len(rest) != 1 or not re.fullmatch(_RUN, simplified(rest[0].name)):
        return {}
    return {"seed": rest[0]}


def _average(rows: pd.DataFrame, columns: Iterable[Any]) -> xr.Dataset:
    codes = []
    coords = {}
    for dim in DIMS:
        code, labels = pd.factorize(rows[dim])
        merged, labels = as_labels(labels).factorize()
        code = merged[code]
        labels = as_labels(labels)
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
            "Keep one with --use-metric, or name the metric's column as a second --dataset."
        )
    cell = np.ravel_multi_index(codes, shape)
    if (repeated := rows.assign(cell=cell).duplicated(["cell", "seed"])).any():
        row = rows[repeated].iloc[0]
        under = f" under {row['condition']!r}" if shape[0] > 1 else ""
        raise InputError(
            f"{row['model']!r} has more than one score on {row['dataset']!r}{under}. Of the "
            f"columns {listing(columns, 20)}, name the one that tells them apart: with "
            "--condition, --seed or --fold, or with --where COL=VALUE to keep one of its values."
        )
    # Sorting makes the sums, to their last digit, free of the order of the rows.
    order = np.argsort(rows["score"].to_numpy())
    grouped = rows["score"].iloc[order].groupby(cell[order]).agg(["mean", "var", "count"])
    grouped = grouped.reindex(range(np.prod(shape))).fillna({"count": 0}).astype({"count": int})
    names = {"score": "mean", "variance": "var", "n_seeds": "count"}
    cells = xr.Dataset(
        {k: (DIMS, grouped[v].to_numpy().reshape(shape)) for k, v in names.items()}, coords
    )
    for dim in ("condition", "dataset"):
        if (empty := cells["n_seeds"].sum([d for d in DIMS if d != dim]).values == 0).any():
            raise InputError(f"The {dim} {listing(coords[dim][empty])} has no scores at all.")
    return cells
