"""Read a column of scores by question or by fold: its numbers, its blanks and its best end."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankdepth.arrays import Bools, Floats
from rankdepth.data.files.cells import blank, is_numeric, metric_cells, read_finite_or_missing
from rankdepth.data.files.judgments import WIN_RATE
from rankdepth.data.files.layout import MISSING
from rankdepth.data.files.metrics import sense, words
from rankdepth.data.files.missing_codes import without_code
from rankdepth.data.files.outcomes import read_flags
from rankdepth.data.files.score_directions import lower_datasets, name_sense
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, check_choice, counted, listing
from rankdepth.findings import Ask, Note, use

#: A score with one of these in its name says whether an answer was right.
_RIGHT = {"correct", "acc", "accuracy", "pass", "passed", "match", "em", "solved", "resolved"}
#: A share of samples that has no name is known by a denominator of at most this.
_MOST_SAMPLES = 20


class Answers(NamedTuple):
    """The scores by row, with NaN for none."""

    score: Floats
    #: What they measure. It is empty for shares correct.
    metric: str
    lower_is_better: bool


def read_answers(
    table: Table, cells: pd.Series, models: pd.Series, options: Mapping[str, Any]
) -> Answers:
    """`models` has each row's model."""
    score = answer_numbers(table, cells)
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
        return Answers(score, name, lower)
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
    return Answers(score, "" if shares else name, lower)


def answer_numbers(table: Table, cells: pd.Series) -> Floats:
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
