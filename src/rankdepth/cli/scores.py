"""The flags with which `sensitivity` and `leaderboard` read their scores."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import rankdepth as rd
from rankdepth.cli.options import FILE, Flags, flag, switch

if TYPE_CHECKING:
    from rankdepth.data.scores import Scores

_COLUMNS = (
    "condition", "model", "dataset", "score", "seed", "metric", "use_metric", "rows",
    "drop_incomplete", "lower_is_better", "higher_is_better", "question", "blank", "fold",
    "n_folds", "missing_code",
)  # fmt: skip
_BOUND = "a number, a model's name, or DATASET=NUMBER repeated"

Condition = Annotated[str | None, flag("The column of conditions.", "COL")]
Model = Annotated[list[str] | None, flag("The column of models. Repeat it to join two.", "COL")]
Dataset = Annotated[list[str] | None, flag("The column of datasets. Repeatable too.", "COL")]
Question = Annotated[list[str] | None, flag("The column of questions, if each row is one.", "COL")]
Blank = Annotated[Literal["wrong", "missing"] | None, flag("What a question's blank score is.")]
MissingCode = Annotated[str | None, flag("A number that stands for no score, or none.", "CODE")]
Fold = Annotated[str | None, flag("The column of the folds of cross-validation.", "COL")]
NFolds = Annotated[float | None, flag("Into how many folds each round cut the data.", "N")]
Score = Annotated[str | None, flag("The column of scores.", "COL")]
Seed = Annotated[
    str | None, flag("The column that tells repeated runs apart. See also --random-seed.", "COL")
]
Metric = Annotated[str | None, flag("The column that names the metric.", "COL")]
UseMetric = Annotated[str | None, flag("Keep only this metric.", "NAME")]
Rows = Annotated[Literal["models", "datasets"] | None, flag("What the rows of a wide table are.")]
Low = Annotated[list[str] | None, flag(f"The lower bound: {_BOUND}.", "BOUND")]
High = Annotated[list[str] | None, flag(f"The upper bound: {_BOUND}.", "BOUND")]
LowerIsBetter = Annotated[
    list[str] | None,
    flag("A dataset or metric on which less is better, or all. Repeatable.", "NAME"),
]
HigherIsBetter = Annotated[
    list[str] | None, flag("The same for more, where a name does not say so.", "NAME")
]
DropIncomplete = Annotated[
    bool, switch("--drop-incomplete", "Drop what has missing scores, but keep the leading model.")
]
Agg = Annotated[
    Literal["trimmed_mean", "mean", "median"], Option(help="How to aggregate over datasets.")
]
NBootstrap = Annotated[int, Option(help="Resamples of the datasets.")]


def read_scores(files: Sequence[Any], flags: Flags) -> "Scores":
    """Read a command's files."""
    bounds = {name: _bound(name, texts) for name, texts in flags.take("low", "high").items()}
    return rd.read_scores(*files, **bounds, **flags.take(*_COLUMNS, *FILE))


def _bound(name: str, texts: list[str]) -> Any:
    try:
        if len(texts) == 1 and "=" not in texts[0]:
            return float(texts[0])
        return {dataset: float(value) for dataset, value in (text.rsplit("=", 1) for text in texts)}
    except ValueError:
        if len(texts) > 1:
            raise rd.InputError(f"--{name} takes {_BOUND}; got {texts}.") from None
        return texts[0]
