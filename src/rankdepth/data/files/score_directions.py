"""Settle on which datasets less is better: by the user's word, by a name, or by a file's ranks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.data.files.directions import slope_on_places
from rankdepth.data.files.metrics import Sense, heading_sense, sense
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, as_list, check_flag, listing
from rankdepth.findings import Ask, Question, use

_OPTIONS = ("lower_is_better", "higher_is_better")


def file_sense(table: Table, parts: list[pd.DataFrame], score: pd.Series | None) -> Sense:
    """What a column of ranks, or else the file's name, says of scores that name no metric."""
    ranks = pd.DataFrame([part["score"].rank().to_numpy() for part in parts]).mean().to_numpy()
    own = getattr(score, "name", None)
    if slope := slope_on_places(table, pd.Series(ranks, table.frame.index), own):
        return "lowest" if slope > 0 else "highest"
    return name_sense(table)


def name_sense(table: Table) -> Sense:
    """What the file's name says of scores that name no metric."""
    return heading_sense(Path(table.source).stem, of_file=True) if table.from_file else "unnamed"


def lower_datasets(rows: pd.DataFrame, options: Mapping[str, Any]) -> dict[str, bool]:
    """By dataset whether less is better, for those on which the user or the evidence says which.

    `rows` has each score's `dataset`, its `metric` and its `file_sense`.
    """
    first = rows.groupby("dataset")[["metric", "file_sense"]].first().rename(index=str)
    metric = first["metric"].map(str).to_dict()
    lower, higher = (_marked(n, options.get(n), metric) for n in _OPTIONS)
    if both := [name for name in lower.keys() & higher.keys() if lower[name] == higher[name]]:
        raise InputError(f"Lower and higher cannot both be better on {listing(sorted(both))}.")
    told = lower | {name: not flag for name, flag in higher.items()}
    # Whoever lists the metrics on which less is better has thought of the others.
    of_file = pd.Series("unnamed", first.index) if lower else first["file_sense"]
    asked = ("unclear",) if lower else ("unclear", "unknown")
    untold = sorted(metric.keys() - told.keys())
    _ask_if_only_some({name: metric[name] for name in untold}, of_file)
    senses = {name: _sense(name, metric[name], of_file[name]) for name in untold}
    if open_ := sorted(name for name, own in senses.items() if own in asked):
        raise _which_end(open_, metric, options)
    found = {name: own == "lowest" for name, own in senses.items() if own in ("lowest", "highest")}
    return found | told


def ask_if_reversed(
    cells: xr.Dataset, rows: pd.DataFrame, known: Mapping[str, bool], options: Mapping[str, Any]
) -> None:
    """Ask about an open metric on which the best models by the commonest one do worst."""
    metric = rows.groupby(rows["dataset"].map(str))["metric"].first().map(str)
    if metric.nunique() < 2 or cells.sizes["model"] < 4:
        return
    scores: pd.DataFrame = (
        (cells["score"] * (1 - 2 * cells["lower_is_better"])).mean("condition").to_pandas()
    )
    ranks = scores.rank(pct=True).T.groupby(metric[scores.columns.map(str)].to_numpy()).mean().T
    agreement = ranks.corr()[metric.mode().iloc[0]]
    opposed = metric.index[metric.isin(agreement.index[agreement < -0.8])]
    if open_ := [name for name in opposed if name not in known]:
        raise _which_end(open_, metric.to_dict(), options)


def _ask_if_only_some(metric: Mapping[str, str], of_file: pd.Series) -> None:
    """Where only some scores are named as losses, the file may be named for those alone."""
    own = {name: _sense(name, metric[name], "unnamed") for name in metric}
    losses = [name for name in own if own[name] == "lowest"]
    rest = [name for name in own if own[name] in ("unnamed", "unknown")]
    if losses and of_file[rest].isin(["lowest", "unclear"]).any():
        raise Ask.WHICH_END(
            f"Lower is better on {listing(losses)}. By the file's name or its ranks, it may be so "
            f"on {listing(rest, 3)} too.",
            use("If it is not", lower_is_better=losses),
            use("If it is", lower_is_better=["all"]),
        )


def _sense(dataset: str, metric: str, of_file: Sense) -> Sense:
    if (named := sense(metric)) in ("lowest", "highest"):
        return named
    if named != "unnamed":
        return of_file if of_file in ("lowest", "highest") else named
    # A wide table may name the metric in a dataset's heading.
    return of_file if (named := heading_sense(dataset)) == "unnamed" else named


def _which_end(
    datasets: list[str], metric: Mapping[str, str], options: Mapping[str, Any]
) -> Question:
    names = list(dict.fromkeys(d if sense(metric[d]) == "unnamed" else metric[d] for d in datasets))
    chosen = ["all"] if len(datasets) == len(metric) and len(names) > 3 else names

    def added(option: str) -> dict[str, Any]:
        before = options.get(option)
        return {option: [*(before if isinstance(before, list) else ()), *chosen]}

    return Ask.WHICH_END(
        f"It is not known whether lower or higher scores are better on {listing(names)}.",
        use("If lower is better", **added("lower_is_better")),
        use("If higher is", **added("higher_is_better")),
    )


def _marked(option: str, marked: Any, metric: Mapping[str, str]) -> dict[str, bool]:
    """By dataset, what one option says of it."""
    if isinstance(marked, bool | np.bool_):
        return dict.fromkeys(metric, bool(marked))
    if isinstance(marked, Mapping) or getattr(marked, "dtype", None) == np.bool_:
        given = pd.Series(marked, dtype=object).items()
        flags = {str(name): check_flag(f"{option}[{name!r}]", flag) for name, flag in given}
    else:
        flags = dict.fromkeys(map(str, as_list(marked)), True)
    # A wide table names no metric, so the name of a loss stands for all of its scores.
    unnamed = all(sense(own) == "unnamed" for own in metric.values())
    found: dict[str, bool] = {}
    for name, flag in flags.items():
        own = [dataset for dataset in metric if name in (dataset, metric[dataset])]
        if not own and (name.casefold() == "all" or (unnamed and sense(name) == "lowest")):
            own = [dataset for dataset in metric if dataset not in found]
        elif not own:
            raise InputError(
                f"{option} names no dataset or metric {name!r}. The datasets are "
                f"{listing(metric, 20)}, and the metrics "
                f"{listing(sorted(set(metric.values()) - {''})) or 'have no names'}. For every "
                f"dataset, give 'all'."
            )
        found |= dict.fromkeys(own, flag)
    return found
