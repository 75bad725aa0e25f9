"""Join files that each hold one model's scores, as evaluation harnesses write them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from rankdepth.data.files import filters
from rankdepth.data.files.cells import find_column, is_numeric, usual_column
from rankdepth.data.files.metrics import sense
from rankdepth.data.files.score_names import FOLDS, QUESTIONS, RESULTS, USUAL
from rankdepth.data.files.summaries import NO_SCORE
from rankdepth.data.files.tables import (
    FileOptions,
    FilePath,
    Table,
    file_names,
    keep_where,
    read_table,
)
from rankdepth.errors import InputError, as_list, listing
from rankdepth.findings import Note

#: lm-evaluation-harness puts such a file for each task into a folder for each model.
_HARNESS = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT[\d.:-]+\.jsonl?(\.gz)?")


def read_score_files(
    paths: Sequence[FilePath], known: list[Any], options: FileOptions, roles: Mapping[str, Any]
) -> dict[str, Table]:
    """A table for each condition. Files that each hold one model make one table together."""
    where = filters.parsed(options.get("where"))
    tables = []
    if len(paths) > 1:
        # A condition on the rows is of all such files at once: each may have another filter.
        tables = [read_table(path, [*known, *where], options | {"where": None}) for path in paths]
        scores = [_one_models_scores(*each, roles) for each in zip(paths, tables, strict=True)]
        if None not in scores:
            keep_where(joined := _joined(paths, tables, scores, roles), where)
            return {"all": joined}
    if where or not tables:
        tables = [read_table(path, known, options) for path in paths]
    return dict(zip(file_names(paths), tables, strict=True))


def _joined(
    paths: Sequence[FilePath],
    tables: Sequence[Table],
    scores: list[Any],
    options: Mapping[str, Any],
) -> Table:
    named = all(_model_columns(table, options) for table in tables)
    names, tasks = _names_and_tasks([Path(path).absolute() for path in paths], named)
    if len(set(scores)) > 1 and any(sense(name) == "lowest" for name in scores):
        raise InputError(
            f"The files have different scores, {listing(set(scores))}. Name one with --score."
        )
    # Tasks differ in what they call a right answer.
    score = " / ".join(dict.fromkeys(map(str, scores)))
    frames = []
    found = [each for table in tables for each in table.findings]
    for table, own, name, task in zip(tables, scores, names, tasks, strict=True):
        frame = table.frame.rename(columns={own: "score" if " / " in score else own})
        frame = frame.loc[:, ~frame.columns.duplicated(keep="last")]
        if not _model_columns(table, options):
            frame = frame.assign(model=name)
        frame = frame.assign(dataset=task) if len(set(tasks)) > 1 else frame
        place = table.source if name in table.source else f"{name}/{table.source}"
        frames.append(frame.rename(index=lambda line: f"{line} of {place}"))  # noqa: B023
    whole = pd.concat(frames).fillna("")
    models = whole[_model_columns(Table(whole), options)[0]].unique()
    found.append(Note.COLUMNS(f"Each file is of one model: {listing(models)}."))
    if " / " in score:
        found.append(Note.COLUMNS(f"The files' scores are in {listing(dict.fromkeys(scores))}."))
    first = tables[0]
    return Table(
        whole, "the set of files", first.unit, decimal=first.decimal, separator=first.separator,
        findings=list(dict.fromkeys(found)),
    )  # fmt: skip


def _model_columns(table: Table, options: Mapping[str, Any]) -> list[Any]:
    named = as_list(options.get("model")) or as_list(usual_column(table, USUAL["model"]))
    return [find_column(table, name, "model").name for name in named]


def _one_models_scores(path: FilePath, table: Table, options: Mapping[str, Any]) -> Any:
    """The name of the column of scores, or None if the table may hold several models."""
    models = _model_columns(table, options)
    named_rows = table.row_names is not None and not is_numeric(table.row_names)
    if named_rows or (table.frame[models].nunique() > 1).any():
        return None
    keys = [x for role in ("question", "dataset", "fold") for x in as_list(options.get(role))]
    if table.row_names is not None and table.row_names.name in keys:
        table.frame = table.frame.assign(**{str(table.row_names.name): table.row_names})
    keys = keys or as_list(usual_column(table, (*QUESTIONS, *USUAL["dataset"], *FOLDS)))
    taken = [find_column(table, name, "question").name for name in keys]
    rest = {n: is_numeric(own) for n, own in table.frame.items() if n not in (*taken, *models)}
    numeric = [name for name in rest if rest[name] and not NO_SCORE.match(str(name))]
    score = usual_column(table, (*RESULTS, *USUAL["score"]))
    if options.get("score") is not None:
        score = find_column(table, options["score"], "score").name
    elif score is None and _HARNESS.fullmatch(Path(path).name):
        if not numeric:
            raise InputError(
                f"{table.source} has no score that is one number for each question. Those of a "
                "whole corpus, such as perplexity and BLEU, are not read. Leave that task out."
            )
        raise InputError(f"Name the score of {table.source} with --score: {listing(numeric, 20)}.")
    elif score is None and keys and len(numeric) == 1:
        score = numeric[0]
    labels = [name for name in rest if not rest[name] and name != score]
    if score is not None and not keys and not labels:
        first = table.frame.columns[0] if table.row_names is None else table.row_names.name
        raise InputError(
            f"If {table.source} is of one model, name the column that says what each row is, with "
            f"--question, --dataset or --fold. Its first is {str(first)!r}."
        )
    # Datasets that recur beside another column of labels are those of several models.
    of_datasets = not options.get("question") and usual_column(table, QUESTIONS) is None
    several = of_datasets and not models and labels and table.frame.duplicated(taken or None).any()
    return score if keys and not several else None


def _names_and_tasks(paths: Sequence[Path], named: bool) -> tuple[list[str], list[str]]:
    """Each file's model, from the folders or the names that differ, and any task in its name."""
    matches = [_HARNESS.fullmatch(path.name) for path in paths]
    tasks = [match[1] if match and all(matches) else "" for match in matches]
    shared = set.intersection(*(set(path.parent.parts) for path in paths))
    folders = ["/".join(x for x in path.parent.parts if x not in shared) for path in paths]
    n_names = len({path.name for path in paths})
    if len(set(folders)) > 1 and all(folders) and (all(matches) or n_names == 1):
        return folders, tasks
    if (n_names < len(paths) or len(set(tasks)) > 1) and not named:
        raise InputError(
            "The files' folders and names do not show which are of one model. Give each file a "
            "column of models, and one of datasets."
        )
    return file_names(paths), tasks
