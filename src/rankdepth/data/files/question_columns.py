"""Turn tables with a row for each model and question, or fold, into an array of scores."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.files.cells import (
    blank,
    find_column,
    is_numeric,
    joined_column,
    metric_cells,
    one_spelling,
    read_finite_or_missing,
    read_labels,
    read_numbers,
    usual_column,
)
from rankdepth.data.files.judgments import WIN_RATE
from rankdepth.data.files.layout import MISSING
from rankdepth.data.files.metrics import sense, words
from rankdepth.data.files.outcomes import read_flags
from rankdepth.data.files.score_checks import without_code
from rankdepth.data.files.score_directions import lower_datasets, name_sense
from rankdepth.data.files.score_names import (
    MODEL_WORDS,
    PASSAGES,
    QUESTIONS,
    RESULTS,
    SAMPLES,
    USUAL,
)
from rankdepth.data.files.summaries import NO_SCORE, drop_summaries, warn_of_columns
from rankdepth.data.files.tables import Table
from rankdepth.data.labels import as_labels, lookalike_warnings, sorted_labels
from rankdepth.errors import InputError, as_list, check_choice, counted, listing
from rankdepth.findings import Ask, Note, Remedy, use

_NOT_HERE = ("low", "high", "rows")
#: So many "datasets" with only 0 and 1 for scores are questions.
MANY = 20
#: Columns with these names tell apart results that must not be averaged.
_NOT_SAMPLES = ("filter", "metric", "judge", "baseline")
#: The headings of a model's metric.
_WITH_METRIC = _AS_IN_CARET, _METRIC_LAST, _METRIC_FIRST = (
    re.compile(r"(?P<model>.+)~(?P<metric>.+)"),
    re.compile(r"(?P<model>.+)[ _.]\(?(?P<metric>[^ _.()]+)\)?"),
    re.compile(r"(?P<metric>[^ _.]+)[ _.](?P<model>.+)"),
)
#: A question about a column offers at most so many of its values.
_OFFERED = 6

#: A score with one of these in its name says whether an answer was right.
_RIGHT = {"correct", "acc", "accuracy", "pass", "passed", "match", "em", "solved", "resolved"}
#: A share of samples that has no name is known by a denominator of at most this.
_MOST_SAMPLES = 20


class _Answers(NamedTuple):
    """The scores by row, with NaN for none."""

    score: Floats
    #: What they measure. It is empty for shares correct.
    metric: str
    lower_is_better: bool


def question_roles(table: Table, options: Mapping[str, Any]) -> dict[str, Any] | None:
    """By role, its column, if the table's rows are questions or folds."""
    roles = {r: options[r] for r in (*USUAL, "question") if as_list(options.get(r))}
    named = "question" in roles
    wrong = [name for name in _NOT_HERE if not _is_default(name, options.get(name))]
    if named and wrong:
        raise InputError(f"Scores by question or fold are not scaled, and take no --{wrong[0]}.")
    usual = USUAL | {"question": QUESTIONS, "score": RESULTS + USUAL["score"], "seed": SAMPLES}
    for role, names in usual.items():
        if role not in roles and (name := usual_column(_free(table, roles), names)) is not None:
            roles[role] = name
    if wrong:
        return None
    if "question" in roles and "dataset" not in roles:
        passages = usual_column(_free(table, roles), PASSAGES)
        if passages is not None:
            roles["dataset"] = passages
    if "question" in roles and not roles.keys() & {"model", "score", "metric"}:
        roles |= _models_across(table, roles)
    elif "model" in roles and not roles.keys() & {"question", "dataset", "score"}:
        roles |= _questions_across(table, roles)
    if "question" in roles and "score" not in roles:
        free = _free(table, roles).frame.items()
        numeric = [name for name, own in free if is_numeric(own) and not NO_SCORE.match(str(name))]
        if len(numeric) == 1:
            roles["score"] = numeric[0]
    if "question" not in roles and roles.keys() >= {"model", "score"} and "metric" not in roles:
        _questions_as_datasets(table, roles)
    return roles if named or roles.keys() >= {"question", "model"} else None


def _free(table: Table, roles: Mapping[str, Any]) -> Table:
    """The columns that have no role yet."""
    taken = [find_column(table, x, role).name for role, own in roles.items() for x in as_list(own)]
    return Table(table.frame.loc[:, ~table.frame.columns.isin(taken)])


def _questions_as_datasets(table: Table, roles: dict[str, Any]) -> None:
    """Give the datasets' column the role of the questions, if it holds those."""
    if len(as_list(roles.get("dataset"))) == 1:
        asked = find_column(table, as_list(roles["dataset"])[0], "dataset")
        cells = find_column(table, roles["score"], "score")
        values = pd.Series(read_numbers(table, cells) if is_numeric(cells) else [0.5]).dropna()
        binary = values.isin([0, 1]).all() and asked.nunique() >= MANY
        named = usual_column(Table(asked.to_frame()), QUESTIONS) is not None
        if binary or (named and values.between(0, 1).all()):
            roles["question"] = roles.pop("dataset")


def _models_across(table: Table, roles: Mapping[str, Any]) -> dict[str, str]:
    """If each other column is a model's results, make the table long, and give its new roles."""
    free = _free(table, roles).frame
    others = [name for name in free if NO_SCORE.match(str(name))]
    rest = free.drop(columns=others)
    try:
        scores = {n: _answer_numbers(table, own) for n, own in rest.items() if not blank(own).all()}
    except InputError as error:
        raise InputError(
            f"{error} That is if each further column is a model: pass over any other with "
            "--ignore. If a column names the models, give it with --model. If the file is of one "
            "model, name its scores with --score."
        ) from None
    if len(scores) < 2:
        return {}
    if others:
        warn_of_columns(table, others, "model")
    names = _models_and_metrics(list(scores))
    table.add(Note.COLUMNS(f"A column for each model: {listing(scores)}."))
    kept = table.frame.drop(columns=free.columns)
    if table.row_names is not None:
        kept = kept.assign(**{str(table.row_names.name): table.row_names})
    table.stack(kept, ((names[heading], own) for heading, own in scores.items()))
    return {role: role for role in ("score", *names.popitem()[1])}


def _questions_across(table: Table, roles: Mapping[str, Any]) -> dict[str, str]:
    """If many other columns hold only 0 and 1, make the table long, and give its new roles."""
    rest = _free(table, roles).frame
    if rest.shape[1] < MANY or not rest.isin([0, 1, "0", "1", "0.0", "1.0", ""]).all(axis=None):
        return {}
    table.add(Note.COLUMNS(f"A column for each question: {listing(rest.columns, 3)}."))
    kept = table.frame.drop(columns=rest.columns)
    table.stack(kept, (({"question": heading}, own) for heading, own in rest.items()))
    return {"question": "question", "score": "score"}


def _models_and_metrics(headings: list[Any]) -> dict[Any, dict[str, Any]]:
    """By heading, its model, and its metric if all name one, as "rf~RMSE" and "oak_wer" do."""
    for form in _WITH_METRIC:
        parts = [match for x in headings if (match := form.fullmatch(str(x)))]
        metrics = [part["metric"] for part in parts]
        if len(parts) == len(headings) and all(_is_metric(x, metrics, form) for x in metrics):
            return {x: part.groupdict() for x, part in zip(headings, parts, strict=True)}
    return {heading: {"model": heading} for heading in headings}


def _is_metric(word: str, every: list[str], form: re.Pattern[str]) -> bool:
    """A family of models shares its first word, so that counts only if it may be a loss."""
    if form is _AS_IN_CARET:
        return True
    if form is _METRIC_FIRST:
        return sense(word) in ("lowest", "unclear")
    shared = every.count(word) > 1 and word.isalpha() and word.casefold() not in MODEL_WORDS
    return shared if sense(word) == "unknown" else sense(word) != "unnamed"


def _is_default(name: str, value: Any) -> bool:
    """Whether an option for datasets' scores says nothing that shares correct do not."""
    implied = {"low": 0, "high": 1}.get(name, False)
    return value is None or not np.size(value) or (np.isscalar(value) and value == implied)


def question_cells(
    tables: Mapping[Any, Table], roles: list[Any], options: list[Mapping[str, Any]]
) -> xr.Dataset:
    """The cells of `Scores`, with a question or a fold in the place of each dataset."""
    parts = []
    read = []
    for (condition, table), its_roles, given in zip(tables.items(), roles, options, strict=True):
        part, answers = _read(table, its_roles, condition, given)
        parts.append(part)
        read.append(answers)
    cells = parts[0]
    if len(parts) > 1:
        shared = [part.drop_vars("within", errors="ignore") for part in parts]
        cells = xr.concat(shared, "condition", join="outer", fill_value={"n_seeds": 0})
    directions = {answers.lower_is_better for answers in read}
    if len(directions) > 1 or len({given.get("n_folds") for given in options}) > 1:
        raise InputError("The tables differ in their best end or their folds. Read them apart.")
    lower = read[0].lower_is_better
    metric = max(answers.metric for answers in read)
    least = min(float(cells["score"].min()), 0)
    most = max(float(cells["score"].max()), 1)
    worst, best = (most, least) if lower else (least, most)
    zeros = xr.zeros_like(cells["score"].isel(model=0, drop=True))
    n_folds = options[0].get("n_folds")
    marks: dict[str, Any] = {"n_folds": n_folds} if n_folds else {"by_question": True}
    if metric:
        marks["metric"] = np.array(metric, object)
    return cells.assign(marks).assign(
        lower_is_better=("dataset", np.full(cells.sizes["dataset"], lower)),
        worst=zeros + worst,
        best=zeros + best,
    )


def _read(
    table: Table, roles: dict[str, Any], condition: Any, options: Mapping[str, Any]
) -> tuple[xr.Dataset, _Answers]:
    unit = "fold" if options.get("n_folds") else "question"
    column = _columns(table, roles, options, unit)
    codes = {}
    labels = {}
    for role in (role for role in column if role != "score"):
        (codes[role],), labels[role] = read_labels(table, column[role])
    if "condition" not in codes:
        codes["condition"] = np.zeros_like(codes["model"])
        labels["condition"] = as_labels([condition])
    codes["question"] = one_spelling(table, codes["question"], labels["question"], codes["model"])
    extras = {}
    if "dataset" in codes:
        width = len(labels["question"])
        codes["question"], pairs = pd.factorize(codes["dataset"] * width + codes["question"])
        owners = labels["dataset"][pairs // width]
        own = labels["question"][pairs % width]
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
    key = cell * len(labels.get("seed", [0])) + codes.get("seed", 0)
    _refuse_repeats(table, column, key, unit)
    _ask_if_texts_differ(table, column, codes["question"])
    answers = _read_answers(table, column["score"], column["model"], options)
    seen = ~np.isnan(answers.score)
    count, total, squares = (
        np.bincount(cell[seen], answers.score[seen] ** power, int(np.prod(shape))).reshape(shape)
        for power in range(3)
    )
    mean = total / np.where(count > 0, count, np.nan)
    variance = np.maximum(squares - total * mean, 0) / np.where(count > 1, count - 1, np.nan)
    if count.max() > 1:
        table.add(Note.AVERAGED(f"Averaged up to {count.max():.0f} samples for each {unit}."))
    if (count == 0).any():
        asked = np.unique((count > 0).sum(axis=2))
        each = " to ".join(f"{n:,}" for n in np.unique(asked[[0, -1]]))
        said = f"Of {counted(shape[2], unit)} in all, each model has {each}."
        table.add(Note.MISSING_SCORES(said))
    table.add(*lookalike_warnings(labels["model"], "models"))
    dims = tuple(roles_of_dims)
    variables = {"score": mean, "variance": variance, "n_seeds": count.astype(int)}
    cells = xr.Dataset(
        {name: (dims, own) for name, own in variables.items()} | extras,
        {dim: labels[role].to_numpy() for dim, role in roles_of_dims.items()},
    )
    return cells.isel(dataset=count.any(axis=(0, 1))), answers


def _columns(
    table: Table, roles: dict[str, Any], options: Mapping[str, Any], unit: str
) -> dict[str, pd.Series]:
    """By role, the cells of the rows that hold one kind of score."""
    for role in ("model", "score"):
        if role not in roles:
            more = ", or give a file for each model" if role == "model" else ""
            raise InputError(
                f"Cannot tell the {role} column of {table.source} from "
                f"{listing(table.frame.columns, 20)}. Name it with --{role}{more}."
            )
    labels = [
        find_column(table, name, role)
        for role in ("model", "question")
        for name in as_list(roles[role])
    ]
    drop_summaries(table, labels[-1], unit, labels[0])
    if (wanted := options.get("use_metric")) is not None:
        metrics = find_column(table, roles.get("metric", "metric"), "metric").astype(str)
        if not (metrics == wanted).any():
            raise InputError(f"use_metric must be one of {listing(metrics.unique(), 20)}.")
        table.keep((metrics == wanted).to_numpy())
    _ask_which_kind(table, roles)
    roles = {role: joined_column(table, as_list(own), role) for role, own in roles.items()}
    column = {role: find_column(table, name, role) for role, name in roles.items()}
    read_as = (
        f"{role.replace('question', unit)} {str(own.name)!r}" for role, own in column.items()
    )
    table.add(Note.COLUMNS(f"Columns: {'; '.join(read_as)}."))
    return column


def _ask_which_kind(table: Table, roles: Mapping[str, Any]) -> None:
    """Ask which of several filters, metrics, judges or baselines counts."""
    others = {role: own for role, own in roles.items() if role != "metric"}
    free = _free(table, others)
    within = [find_column(table, x, "dataset").to_numpy() for x in as_list(roles.get("dataset"))]
    for usual in (*as_list(roles.get("metric")), *_NOT_SAMPLES):
        if (name := usual_column(free, [usual])) is None:
            continue
        cells = free.frame[name]
        # Each dataset may have a filter or a baseline of its own, but a mean has only one metric.
        by = within if within and name != roles.get("metric") else np.zeros(len(cells))
        if cells.groupby(by).nunique().max() > 1:
            values = cells.unique()
            said = f"In {table.source}, {str(name)!r} holds {listing(values)}, which do not mix."
            if name == roles.get("metric"):
                own = (use(f"For {listing([x])}", use_metric=str(x)) for x in values[:_OFFERED])
                raise Ask.WHICH_ROWS(said, *own)
            # Datasets that leave no choice keep what they have.
            sole = cells[(cells.groupby(by).transform("nunique") == 1).to_numpy()].unique()
            choices = [x for x in values if x not in sole][:_OFFERED]
            raise Ask.WHICH_ROWS(said, *(_keeping(table, name, x, *sole) for x in choices))


def _keeping(table: Table, name: Any, *values: Any) -> Remedy:
    others = [each for each in table.where if not each.startswith(f"{name}=")]
    return use(f"For {listing(values[:1])}", where=[*others, *(f"{name}={x}" for x in values)])


def _ask_if_texts_differ(table: Table, column: Mapping[str, pd.Series], question: Ints) -> None:
    """An id may be only a place in a shuffled or revised set. A harness's hash shows that."""
    if (name := usual_column(table, ["doc_hash"])) is None:
        return
    hashes = table.frame[name].mask(blank(table.frame[name]))
    if count := int((hashes.groupby(question).nunique() > 1).sum()):
        raise Ask.WHICH_ITEMS(
            f"In {table.source}, {str(name)!r} differs within {counted(count, 'id')} of "
            f"{str(column['question'].name)!r}, so the models may have had other questions.",
            use("To pair them by their text", question=name),
            use("If the ids do name the same questions", ignore=[*table.ignored, name]),
        )


def _refuse_repeats(table: Table, column: Mapping[str, pd.Series], key: Ints, unit: str) -> None:
    if not (again := pd.Index(key).duplicated()).any():
        return
    row = int(again.argmax())
    asked = column["question"]
    said = (
        f"{table.place(asked, row)}: {listing([column['model'].iloc[row]])} has the {unit} "
        f"{listing([asked.iloc[row]])} again."
    )
    taken = [cells.name for cells in column.values()]
    for name, cells in table.frame.drop(columns=taken, errors="ignore").items():
        codes, values = pd.factorize(cells, use_na_sentinel=False)
        if len(values) <= _OFFERED and pd.Index(key * len(values) + codes).is_unique:
            raise Ask.WHICH_ROWS(
                f"{said} The column {str(name)!r} tells the two apart.",
                *(_keeping(table, name, value) for value in values),
                use("If it tells models apart", model=[column["model"].name, name]),
                use("If it names datasets", dataset=name),
                use("If it only numbers repeated samples", seed=name),
            )
    raise InputError(
        f"{said} Keep one run of it, or name the column that numbers the samples with --seed, or "
        "that of the datasets with --dataset."
    )


def _read_answers(
    table: Table, cells: pd.Series, models: pd.Series, options: Mapping[str, Any]
) -> _Answers:
    """A column of scores: its numbers, its blanks and its best end. `models` has each row's."""
    score = _answer_numbers(table, cells)
    name = str(cells.name)
    metrics = metric_cells(table)
    empty = np.isnan(score)
    score = without_code(table, score, options.get("missing_code"))
    if metrics is not None and metrics.nunique() == 1 and sense(name) in ("unnamed", "unknown"):
        name = metrics.iloc[0]
    about = pd.DataFrame({"dataset": [name], "metric": [name], "file_sense": [name_sense(table)]})
    lower = lower_datasets(about, options).get(name, False)
    if lower and not options.get("lower_is_better") and (score < 0).any() and not (score > 0).any():
        raise Ask.WHICH_END(
            f"Less is better in {name!r}, but here it is below 0, as a gain's log would be.",
            use("If lower is better", lower_is_better=["all"]),
            use("If higher is", higher_is_better=["all"]),
        )
    if options.get("n_folds"):
        return _Answers(score, name, lower)
    given = score[~np.isnan(score)]
    named_right = bool(_RIGHT.intersection(words(name)))
    outside = (score < 0) | (score > 1)
    # One such value among rights and wrongs is a slip, and many are on another scale.
    if outside.any() and not lower and np.isin(given, (0, 1)).mean() > 0.75 and named_right:
        raise InputError(
            f"{table.place(cells, int(outside.argmax()))}: {score[outside][0]:g} is not a share "
            "from 0 to 1. Write 1 for right and 0 for wrong, and divide a percentage by 100."
        )
    # An error rate or a time has no worst value, however small those at hand are.
    bounded = np.isin(given, (0, 1)).all() if lower else not outside.any()
    worst = float(lower) if bounded else None
    score = _without_blanks(table, score, empty, models, worst, options)
    counted_out = sense(name) == "unnamed" and any(
        np.allclose(given * n, np.round(given * n), atol=0.02) for n in range(1, _MOST_SAMPLES + 1)
    )
    shares = not lower and not outside.any() and name != WIN_RATE and (named_right or counted_out)
    return _Answers(score, "" if shares else name, lower)


def _answer_numbers(table: Table, cells: pd.Series) -> Floats:
    """A column of numbers, or of words for true and false."""
    if is_numeric(cells):
        return read_finite_or_missing(table, cells)
    numbers = np.full(len(cells), np.nan)
    text = cells.astype(str).str.casefold()
    given = ~(blank(cells) | text.isin(MISSING).to_numpy())
    try:
        numbers[given] = read_flags(table, cells[given])
    except InputError as error:
        raise InputError(f"{error} Write 1 for right and 0 for wrong, or a number.") from None
    return numbers


def _without_blanks(
    table: Table,
    score: Floats,
    empty: Bools,
    models: pd.Series,
    worst: float | None,
    options: Mapping[str, Any],
) -> Floats:
    """A blank may be a failure or a question that was not asked, and only the user knows which."""
    meaning = options.get("blank")
    if meaning is not None:
        check_choice("blank", meaning, ("wrong", "missing"))
    if not empty.any() or meaning == "missing" or (not meaning and options.get("drop_incomplete")):
        return score
    if meaning and worst is not None:
        table.add(Note.CODING(f"{counted(empty.sum(), 'blank answer')} counted as wrong."))
        return np.where(empty, worst, score)
    counts = models[empty].value_counts()
    whose = ", ".join(f"{n:,} of {listing([model])}" for model, n in counts.head(3).items())
    said = f"{table.source} has blank scores: {whose}"
    said += f", and those of {counted(len(counts) - 3, 'other model')}." if len(counts) > 3 else "."
    wrong = [use("If a blank is a failure to answer", blank="wrong")]
    if worst is None:
        said = f"{said} Fill in the score of any failure to answer."
        wrong = []
    raise Ask.BLANK_ANSWERS(said, *wrong, use("If the question was not asked", blank="missing"))
