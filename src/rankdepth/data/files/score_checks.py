"""Notice tables of scores that have a second plausible reading."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats
from rankdepth.data.files.cells import counts_rows, read_numbers
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, counted, listing
from rankdepth.findings import Ask, Note, use

_DATASET = re.compile(
    r"(task|data.?set|benchmark|mmlu|hellaswag|gsm8k|winogrande|truthfulqa|humaneval|boolq|piqa"
    r"|squad|mnli|qnli|cifar|mnist|imagenet|coco|iris)(?![a-z])",
    re.I,
)
_COMPANION = (
    r"stderr|stdev|stddev|std|sem|se|sd|err|var|ci\d*(?:low|high|lo|hi|lower|upper)?|lower|upper|n"
)
_COST = re.compile(r"(?<![a-z])(tokens|[gt]?flops)(?![a-z])", re.I)
_MODEL = re.compile(
    r"(model|method|gpt|llama|mistral|gemma|gemini|qwen|claude|deepseek|bert|roberta|resnet|vit"
    r"|xgboost|lightgbm|svm|knn|random.?forest)(?![a-z])",
    re.I,
)

_USUAL_CODES = (-1, -9, -99, -999, -9999)


def check_wide_table(table: Table, models: pd.Series | None, columns: list[pd.Series]) -> None:
    """Ask about rows that look like datasets, and about columns that look like sizes."""
    names = [str(cells.name) for cells in columns]
    if models is not None and (_mostly(_DATASET, models) or _mostly(_MODEL, names)):
        raise Ask.WHICH_ROWS(
            f"{table.source} has the rows {listing(models, 3)} and the columns "
            f"{listing(names, 3)}.",
            use("If the rows are datasets", rows="datasets"),
            use("If they are models", rows="models"),
        )
    index = table.row_names
    if table.from_file and models is index and index is not None and counts_rows(index):
        raise Ask.WHICH_ROWS(
            f"The rows of {table.source} only have numbers. Its columns are {listing(names, 3)}.",
            use("If the rows are folds", fold=index.name),
            use("If they are questions", question=index.name),
            use("If they are datasets", rows="datasets"),
            use("If they are models", rows="models"),
        )
    values = pd.DataFrame([read_numbers(table, cells) for cells in columns]).abs()
    whole = (values.fillna(0) % 1 == 0).all(axis=1)
    largest = values.max(axis=1)
    usual = largest[~whole].median()
    sizes = whole & (largest > max(100, 2 * usual)) & (usual <= 100)
    odd = {
        "large whole numbers, unlike the other scores": sizes,
        "numbers on another scale than the other scores": largest > 300 * largest.median(),
        "a model's cost, to judge by its name": [bool(_COST.search(name)) for name in names],
    }
    for what, marked in odd.items():
        if which := np.array(names)[marked].tolist():
            raise Ask.ODD_COLUMN(
                f"In {table.source}, {listing(which, 10)} holds {what}.",
                use("If that is no dataset", ignore=[*table.ignored, *which]),
                use("To keep every column", rows="models"),
            )


def _mostly(form: re.Pattern[str], names: Iterable[Any]) -> bool:
    return bool(np.mean([form.match(str(name)) is not None for name in names]) >= 0.5)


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


def without_code(table: Table, score: Floats, code: Any) -> Floats:
    """The scores with NaN for the user's `code`. If none is given, a likely one is asked about."""
    if code is None:
        _ask_about_code(table, score)
    if code in (None, "none"):
        return score
    try:
        coded = score == float(code)
    except (TypeError, ValueError):
        raise InputError(f"missing_code is a number, or 'none'; got {code!r}.") from None
    said = f"{table.source}: {float(code):g} marks {counted(coded.sum(), 'missing score')}."
    table.add(Note.CODING(said))
    return np.where(coded, np.nan, score)


def _ask_about_code(table: Table, score: Floats) -> None:
    values = np.unique(score[~np.isnan(score)])
    negative = values[values < 0]
    if len(negative) != 1 or negative[0] not in _USUAL_CODES or set(values) <= {-1, 0, 1}:
        return
    code = int(negative[0])
    raise Ask.MISSING_CODE(
        f"{table.source} has {counted((score == code).sum(), 'score')} of {code}, and no other "
        "below 0.",
        use("If that stands for no score", missing_code=code),
        use("If it is a score", missing_code="none"),
    )
