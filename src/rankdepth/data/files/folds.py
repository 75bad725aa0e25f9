"""Recognise folds of cross-validation, which share their data and so are no datasets."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from rankdepth.data.files.cells import blank, find_column, is_numeric, joined_column, usual_column
from rankdepth.data.files.layout import simplified
from rankdepth.data.files.metrics import sense, words
from rankdepth.data.files.score_names import FOLDS, QUESTIONS, USUAL
from rankdepth.data.files.summaries import SUMMARIES, drop_summaries
from rankdepth.data.files.tables import Table
from rankdepth.data.labels import folded
from rankdepth.errors import InputError, as_list, check_number, counted, listing
from rankdepth.findings import Ask, Note, use

#: These and the folds' names count only if the labels are numbered: a "split" may be "test".
_RESAMPLES = ("resample", "resample_id", "resampling", "split", "split_id", "cv", "bootstrap")
_REPEATS = ("repeat", "repetition", "rep", "run", "iteration", "trial", *USUAL["seed"])
#: As scikit-learn, caret and people name them: "split0_test_score", "Fold01.Rep2", "MAE_cv1".
_FOLD = re.compile(r"(?<![a-z])k?(fold|split|resample|bootstrap|cv)[\W_]?(\d+)", re.I)
_ROUND = re.compile(
    r"(?<![a-z])(rep[a-z]*|run|seed|iter[a-z]*|round|trial)[\W_]?\d+|^[\W_]*r?\d+[\W_]*$", re.I
)
_NUMBERED = re.compile(r"(\D*\d+(\.0)?)([^\d.]\D*\d+)?|[A-Za-z]")
#: A split such as "newstest2019" is a dataset.
_DATED = re.compile(r"\D+(19|20)\d\d")
#: More folds than this are likely to be repeats of fewer.
_MOST_IN_ONE_ROUND = 10


def with_folds(table: Table, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options with any folds in their role.

    Those of one dataset take the place of questions, with their `n_folds`. Within several datasets
    they are runs to be averaged.
    """
    rest = {name: value for name, value in options.items() if name not in ("fold", "n_folds")}
    if (found := _fold_column(table, options)) is None:
        if options.get("n_folds") is not None:
            raise InputError("--n-folds needs a column of folds. Name it with --fold.")
        return rest
    model = next(iter(as_list(options.get("model"))), usual_column(table, USUAL["model"]))
    models = None if model is None else find_column(table, model, "model")
    drop_summaries(table, table.frame[found], "fold", models)
    named = [
        x for x in as_list(rest.get("dataset")) if find_column(table, x, "dataset").name != found
    ]
    free = Table(table.frame.drop(columns=found))
    datasets = named or as_list(usual_column(free, USUAL["dataset"]))
    repeats = as_list(rest.get("seed")) or _repeat_columns(free, options)
    if any(find_column(table, name, "dataset").nunique() > 1 for name in datasets):
        if options.get("n_folds") is not None:
            raise InputError("Folds within several datasets are averaged. Leave out --n-folds.")
        seed = joined_column(table, [*repeats, found], "fold")
        return rest | {"dataset": datasets, "seed": seed}
    repeats = repeats or _numbered_repeats(table, found, options)
    n_folds = _n_folds(table, found, repeats, options.get("n_folds"))
    table.frame = table.frame.drop(
        columns=[find_column(table, x, "dataset").name for x in datasets]
    )
    fold = joined_column(table, [*repeats, found], "fold")
    count = counted(table.frame[fold].nunique(), "fold")
    said = f"{count} of one dataset, each taken to test on 1/{n_folds:g} of it (--n-folds)."
    table.add(Note.FOLDS(said))
    return rest | {"dataset": None, "seed": None, "question": fold, "n_folds": n_folds}


def _fold_column(table: Table, options: Mapping[str, Any]) -> Any:
    """The name of the column of folds, after any that stand side by side are put into one."""
    by_question = options.get("question") or usual_column(table, QUESTIONS)
    if options.get("fold") is not None:
        if options.get("question"):
            raise InputError("Give --question or --fold. Questions need no folds.")
        cells = find_column(table, options["fold"], "fold")
        if cells is table.row_names:
            table.frame = table.frame.assign(fold=cells)
            table.row_names = None
            return "fold"
        return cells.name
    if by_question or options.get("rows"):
        return None
    across = _parsed(table.frame.columns)
    if across["fold"].nunique() > 1 and not _hides_datasets(table, parts := _with_roles(across)):
        return _stacked(table, parts, options)
    if table.row_names is not None and _are_folds(table.row_names):
        table.frame = table.frame.assign(fold=table.row_names)
        table.row_names = None
    datasets = [find_column(table, x, "dataset").name for x in as_list(options.get("dataset"))]
    labelled = datasets or as_list(usual_column(table, USUAL["dataset"]))
    if any(_split_labels(table, name) for name in labelled if name in table.frame):
        return "fold"
    roles = ("model", "score", "condition", "seed", "metric")
    taken = {simplified(x) for role in roles for x in as_list(options.get(role))}
    free = [cells for name, cells in table.frame.items() if simplified(name) not in taken]
    found = [cells.name for cells in free if _are_folds(cells)]
    if found:
        return found[0]
    _ask_if_mostly_folds(table, free)
    return datasets[0] if datasets and options.get("n_folds") is not None else None


def _are_folds(cells: pd.Series) -> bool:
    labels = _labels(cells)
    named = simplified(cells.name) in map(simplified, FOLDS + _RESAMPLES)
    parsed = _parsed(labels)
    bare = len(parsed) == len(labels) and (named or parsed["about"].isin(["", "test_score"]).all())
    numbered = all(map(_NUMBERED.fullmatch, labels)) and not any(map(_DATED.fullmatch, labels))
    return len(labels) > 1 and (bare or (named and numbered))


def _labels(cells: pd.Series) -> list[str]:
    return [text for x in cells[~blank(cells)].unique() if folded(text := str(x)) not in SUMMARIES]


def _ask_if_mostly_folds(table: Table, columns: Iterable[pd.Series]) -> None:
    """A row such as "holdout" must not turn the folds beside it into datasets."""
    for cells in columns:
        if simplified(cells.name) in map(simplified, FOLDS):
            labels = _labels(cells)
            if 0 < len(odd := [x for x in labels if not _NUMBERED.fullmatch(x)]) < len(labels) / 2:
                raise Ask.WHICH_ROWS(
                    f"In {table.source}, {str(cells.name)!r} has {listing(odd, 3)} among its "
                    "numbered folds. Take out the rows of any that is no fold.",
                    use("If all are folds", fold=cells.name),
                )


def _parsed(labels: Iterable[Any]) -> pd.DataFrame:
    """By each label that names a test fold: the `fold` with any round, and what it is `about`."""
    found = {}
    for label in labels:
        if (fold := _FOLD.search(text := str(label))) and "train" not in text.casefold():
            rest = f"{text[: fold.start()]} {text[fold.end() :]}"
            rounds = [match[0].strip(" _.-") for match in _ROUND.finditer(rest)]
            about = _ROUND.sub("", rest).strip(" _.-~()")
            found[label] = ".".join([fold[0], *rounds]), about, fold[1].lower(), int(fold[2])
    parts = pd.DataFrame(found.values(), list(found), ["fold", "about", "word", "number"])
    # "cv11" and "cv13" are two releases of a corpus.
    are_releases = (parts["word"] == "cv").all() and (parts["number"] >= 2).all()
    return parts[:0] if are_releases else parts


def _with_roles(parts: pd.DataFrame) -> pd.DataFrame:
    """By label, its `fold`, and its `metric` or its `dataset`."""
    about = parts["about"]
    # "split0_test_f1" is one of a fold's several metrics.
    if about.str.match("test_|$").any() or "unknown" not in map(sense, about):
        return parts[["fold"]].assign(metric=about.str.removeprefix("test_").replace("", "score"))
    return parts[["fold"]].assign(dataset=about)


def _hides_datasets(table: Table, roles: pd.DataFrame) -> bool:
    """Whether a few splits of one dataset stand among other datasets."""
    rest = Table(table.frame.drop(columns=roles.index))
    numeric = [name for name, cells in rest.frame.items() if is_numeric(cells)]
    others = [name for name in numeric if not set(words(name)) & set(SUMMARIES)]
    return "dataset" in roles and bool(others or usual_column(rest, USUAL["dataset"]))


def _stacked(table: Table, roles: pd.DataFrame, options: Mapping[str, Any]) -> str:
    """Make long a table with a column for each fold. Its means and times are not needed."""
    rest = table.frame.drop(columns=roles.index)
    labels = [name for name, cells in rest.items() if not is_numeric(cells)]
    named = [x for role in ("model", "dataset", "condition") for x in as_list(options.get(role))]
    kept = rest[
        list(dict.fromkeys([*labels, *(find_column(table, x, "model").name for x in named)]))
    ]
    if not options.get("model") and usual_column(Table(kept), USUAL["model"]) is None:
        names = table.frame.index if table.row_names is None else table.row_names
        kept = kept.assign(model=kept.get("params", kept[labels[0]] if labels else names))
    table.stack(kept, [(dict(own), table.frame[heading]) for heading, own in roles.iterrows()])
    return "fold"


def _split_labels(table: Table, name: Any) -> bool:
    """Give "iris_fold1" in this column of datasets a column of folds, if all labels are such."""
    labels = table.frame[name]
    parts = _parsed(labels.unique())
    if (
        len(parts) < max(labels.nunique(), 2)
        or "fold" in table.frame
        or (parts["about"] == "").all()
    ):
        return False
    table.frame = table.frame.assign(fold=labels.map(parts["fold"]))
    table.frame[name] = labels.map(parts["about"])
    return True


def _repeat_columns(table: Table, options: Mapping[str, Any]) -> list[Any]:
    taken = {simplified(x) for role in ("model", "condition") for x in as_list(options.get(role))}
    return [
        name
        for name, cells in table.frame.items()
        if simplified(name) not in taken
        and (
            simplified(name) in map(simplified, _REPEATS)
            or all(re.fullmatch(r"(?i)rep(eat)?\W?\d+", str(x)) for x in cells)
        )
    ]


def _numbered_repeats(table: Table, fold: Any, options: Mapping[str, Any]) -> list[str]:
    """Number the rounds of a table in which every model has each fold equally often."""
    models = as_list(options.get("model")) or as_list(usual_column(table, USUAL["model"]))
    scores = as_list(options.get("score"))
    keys = [fold, *(find_column(table, name, "model").name for name in models)]
    others = table.frame.drop(
        columns=[*keys, *(find_column(table, x, "score").name for x in scores)]
    )
    grouped = table.frame.groupby(keys)
    sizes = grouped.size()
    # Any other labels may be what tells the rows apart, and that is asked about.
    if sizes.nunique() > 1 or sizes.max() == 1 or not all(is_numeric(c) for _, c in others.items()):
        return []
    table.frame = table.frame.assign(repeat=grouped.cumcount().to_numpy() + 1)
    table.add(Note.FOLDS(f"Each fold stands {sizes.max()} times. They are paired in order."))
    return ["repeat"]


def _n_folds(table: Table, fold: Any, repeats: list[Any], given: Any) -> float:
    """Into how many parts each round cut the dataset."""
    if given is not None:
        return check_number("n_folds", given, 1)
    cells = table.frame[fold]
    parts = _parsed(cells.unique())
    n = cells.nunique()
    numbers = set(parts["number"][parts["word"] == "fold"])
    if repeats:
        rounds = [find_column(table, name, "seed").to_numpy() for name in repeats]
        count = int(cells.groupby(rounds).nunique().max())
    else:
        count = n
    of_folds = numbers or (simplified(fold) in map(simplified, FOLDS) and parts.empty)
    if 1 < len(numbers) < count:
        return len(numbers)
    if of_folds and count > 1 and (repeats or count <= _MOST_IN_ONE_ROUND):
        return count
    random = parts["word"].isin(["resample", "bootstrap"]).any()
    even = [k for k in (10, 5) if not n % k and not random]
    raise Ask.HOW_MANY_FOLDS(
        f"In {table.source}, {str(fold)!r} holds {n:,} folds or resamples. They share "
        "their data, and the test needs to know how much.",
        *(use(f"For {counted(n // k, 'round')} of {k} folds", n_folds=k) for k in even),
        use("If each tested on 1/N of the data", n_folds=None),
    )
