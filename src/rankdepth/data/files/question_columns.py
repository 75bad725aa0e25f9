"""Turn a table with a row for each model and question into an array of scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Floats, Ints
from rankdepth.data.files.cells import (
    as_labels,
    blank,
    find_column,
    is_numeric,
    joined_column,
    lookalike_warnings,
    read_labels,
    read_numbers,
    sorted_labels,
    usual_column,
)
from rankdepth.data.files.layout import MISSING
from rankdepth.data.files.metrics import sense
from rankdepth.data.files.outcomes import read_flags
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, as_list, counted, listing
from rankdepth.findings import Note

QUESTIONS = (
    "question_id", "question", "doc_id", "example_id", "instance_id", "problem_id", "prompt_id",
    "qid",
)  # fmt: skip
RESULTS = ("correct", "is_correct", "passed", "exact_match", "acc", "accuracy", "score")
_SAMPLES = ("sample", "sample_id", "epoch", "trial", "seed", "random_seed")
_NOT_HERE = ("low", "high", "rows", "metric", "use_metric", "lower_is_better")
#: So many "datasets" with only 0 and 1 for scores are questions.
MANY = 20


def question_roles(
    table: Table, options: Mapping[str, Any], usual: Mapping[str, tuple[str, ...]]
) -> dict[str, Any] | None:
    """By role, its column, if the table's rows are questions."""
    roles = {r: options[r] for r in (*usual, "question") if as_list(options.get(r))}
    named = "question" in roles
    wrong = [name for name in _NOT_HERE if not _is_default(name, options.get(name))]
    if named and wrong:
        raise InputError(
            f"Results by question are shares correct, and take no --{wrong[0].replace('_', '-')}."
        )
    for role, names in (
        dict(usual) | {"question": QUESTIONS, "score": RESULTS, "seed": _SAMPLES}
    ).items():
        taken = [name for own in roles.values() for name in as_list(own)]
        free = Table(table.frame.iloc[:0, ~table.frame.columns.isin(taken)])
        if role not in roles and (name := usual_column(free, names)) is not None:
            roles[role] = name
    if not wrong and "question" in roles and not roles.keys() & {"model", "score", "metric"}:
        roles |= _models_across(table, roles)
    if named:
        return roles
    if wrong or "metric" in roles or not roles.keys() >= {"model", "score"}:
        return None
    cells = find_column(table, roles["score"], "score")
    if sense(cells.name) == "lowest":
        return None
    values = pd.Series(read_numbers(table, cells) if is_numeric(cells) else [0.0]).dropna()
    if "question" not in roles and len(as_list(roles.get("dataset"))) == 1:
        asked = find_column(table, as_list(roles["dataset"])[0], "dataset")
        binary = is_numeric(cells) and values.isin([0, 1]).all() and asked.nunique() >= MANY
        if binary or usual_column(Table(asked.to_frame()), QUESTIONS) is not None:
            roles["question"] = roles.pop("dataset")
    return roles if "question" in roles and values.between(0, 1).all() else None


def _models_across(table: Table, roles: Mapping[str, Any]) -> dict[str, str]:
    """If each other column is a model's results, make the table long, and give its new roles."""
    kept = [find_column(table, x, role).name for role, own in roles.items() for x in as_list(own)]
    rest = [cells for name, cells in table.frame.items() if name not in kept]
    try:
        shares = {cells.name: _shares(table, cells) for cells in rest if not blank(cells).all()}
    except InputError as error:
        raise InputError(
            f"{error} That is if each further column is a model: pass over any other with "
            "--ignore. If a column names the models, give it with --model."
        ) from None
    if len(shares) < 2:
        return {}
    said = f"A row for each question, and a column for each model: {listing(shares)}."
    table.add(Note.COLUMNS(said))
    parts = (table.frame[kept].assign(model=name, score=own) for name, own in shares.items())
    table.frame = pd.concat(parts)
    return {"model": "model", "score": "score"}


def _is_default(name: str, value: Any) -> bool:
    """Whether an option for datasets' scores says nothing that shares correct do not."""
    implied = {"low": 0, "high": 1}.get(name, False)
    return value is None or not np.size(value) or (np.isscalar(value) and value == implied)


def read_questions(table: Table, roles: dict[str, Any], condition: Any) -> xr.Dataset:
    """The cells of `Scores`, with a question in the place of each dataset."""
    for role in ("model", "score"):
        if role not in roles:
            raise InputError(
                f"Cannot tell the {role} column of {table.source} from "
                f"{listing(table.frame.columns, 20)}. Name it with --{role}."
            )
    roles = {role: joined_column(table, as_list(own), role) for role, own in roles.items()}
    column = {role: find_column(table, name, role) for role, name in roles.items()}
    read_as = "; ".join(f"{role} {str(cells.name)!r}" for role, cells in column.items())
    table.add(Note.COLUMNS(f"Columns: {read_as}."))
    if sense(name := column["score"].name) == "lowest":
        raise InputError(
            f"Less is better in {name!r}, and results by question are shares correct. Name the "
            "questions' column with --dataset, and leave out --question."
        )
    score, codes, labels = _shares(table, column.pop("score")), {}, {}
    for role, cells in column.items():
        (codes[role],), labels[role] = read_labels(table, cells)
    if "condition" not in codes:
        codes["condition"], labels["condition"] = 0 * codes["model"], as_labels([condition])
    extras = {}
    if "dataset" in codes:
        width = len(labels["question"])
        codes["question"], pairs = pd.factorize(codes["dataset"] * width + codes["question"])
        owners, own = labels["dataset"][pairs // width], labels["question"][pairs % width]
        labels["question"] = as_labels(f"{d} / {q}" for d, q in zip(owners, own, strict=True))
        extras["within"] = "dataset", as_labels(owners).to_numpy()[labels["question"].argsort()]
    for role in ("model", "question"):
        (codes[role],), labels[role] = sorted_labels([codes[role]], labels[role])
    roles_of_dims = {"condition": "condition", "model": "model", "dataset": "question"}
    shape = [len(labels[role]) for role in roles_of_dims.values()]
    limits.check_limit("models", shape[1], limits.PAIRED_MODELS, "Select the best, with --where.")
    limits.check_limit(
        "cells of scores", np.prod(shape, dtype=float), limits.SCORE_CELLS, "Select fewer."
    )
    if shape[1] < 2:
        raise InputError(f"A leaderboard needs two or more models; got {listing(labels['model'])}.")
    cell = np.ravel_multi_index([codes[role] for role in roles_of_dims.values()], shape)
    _refuse_repeats(table, column, cell * len(labels.get("seed", [0])) + codes.get("seed", 0))
    seen = ~np.isnan(score)
    count, total, squares = (
        np.bincount(cell[seen], score[seen] ** power, int(np.prod(shape))).reshape(shape)
        for power in range(3)
    )
    if (idle := ~count.any(axis=(0, 2))).any():
        raise InputError(f"The model {listing(labels['model'][idle])} has no scores at all.")
    mean = total / np.where(count > 0, count, np.nan)
    variance = np.maximum(squares - total * mean, 0) / np.where(count > 1, count - 1, np.nan)
    if count.max() > 1:
        table.add(Note.AVERAGED(f"Averaged up to {count.max():.0f} samples for each question."))
    if missing := (count == 0).sum():
        table.add(Note.MISSING_SCORES(f"{counted(missing, 'answer')} missing."))
    table.add(*lookalike_warnings(labels["model"], "models"))
    dims, bound = tuple(roles_of_dims), np.zeros((shape[0], shape[2]))
    variables = {
        "score": (dims, mean), "variance": (dims, variance), "n_seeds": (dims, count.astype(int)),
        "lower_is_better": ("dataset", np.zeros(shape[2], bool)), "by_question": True,
        "worst": (dims[::2], bound), "best": (dims[::2], bound + 1),
    }  # fmt: skip
    cells = xr.Dataset(
        variables | extras, {d: labels[r].to_numpy() for d, r in roles_of_dims.items()}
    )
    return cells.isel(dataset=count.any(axis=(0, 1)))


def _shares(table: Table, cells: pd.Series) -> Floats:
    if is_numeric(cells):
        shares = read_numbers(table, cells)
    else:
        shares, text = np.full(len(cells), np.nan), cells.astype(str).str.casefold()
        given = ~(blank(cells) | text.isin(MISSING).to_numpy())
        try:
            shares[given] = read_flags(table, cells[given])
        except InputError as error:
            raise InputError(f"{error} Write 1 for right and 0 for wrong, or a share.") from None
    if (bad := (shares < 0) | (shares > 1)).any():
        raise InputError(
            f"{table.place(cells, int(bad.argmax()))}: {shares[bad][0]:g} is not a share from 0 to "
            "1. Write 1 for right and 0 for wrong, and divide a percentage by 100."
        )
    return shares


def _refuse_repeats(table: Table, column: Mapping[str, pd.Series], key: Ints) -> None:
    if (again := pd.Index(key).duplicated()).any():
        row, asked = int(again.argmax()), column["question"]
        raise InputError(
            f"{table.place(asked, row)}: {listing([column['model'].iloc[row]])} has the question "
            f"{listing([asked.iloc[row]])} again. Remove the row, or name the column that numbers "
            "the samples with --seed, or that of the datasets with --dataset."
        )
