"""Scores of models on datasets, under one or more conditions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.data.files.advice import with_tried_advice
from rankdepth.data.files.model_files import read_score_files
from rankdepth.data.files.score_columns import ScoreColumns, read_cells
from rankdepth.data.files.score_gaps import describe_gaps, drop_gaps, unit_of
from rankdepth.data.files.score_names import USUAL_NAMES
from rankdepth.data.files.tables import (
    FileOptions,
    FilePath,
    FrameOptions,
    frame_with_options,
    split_options,
)
from rankdepth.data.labels import as_labels
from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError, as_list, check_choice, counted, listing
from rankdepth.findings import Finding, Input, Note
from rankdepth.ranks import average_ranks

Aggregate = Literal["trimmed_mean", "mean", "median"]


class _FrameOptions(ScoreColumns, FrameOptions):
    pass


class _ReadOptions(ScoreColumns, FileOptions):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Input):
    """A benchmark. Build one with `from_frame`, `from_frames` or `read_scores`."""

    #: By condition, model and dataset: the mean `score`, its `n_seeds` and their `variance`. By
    #: condition and dataset: the `worst` and the `best` score, which scale to 0 and 1.
    cells: xr.Dataset
    findings: tuple[Finding, ...] = ()

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, **options: Unpack[_FrameOptions]) -> "Scores":
        """From a row per model, dataset, condition and seed.

        Parameters
        ----------
        frame : DataFrame
            The scores, in pandas or polars.
        **options
            The columns and the scaling, as for `read_scores`.

        Returns
        -------
        Scores

        Examples
        --------
        >>> rows = [(m, d, c, s) for m, s in [("x", 0.9), ("y", 0.8)] for d in "uv" for c in "AB"]
        >>> frame = pd.DataFrame(rows, columns=["model", "dataset", "solver", "score"])
        >>> Scores.from_frame(frame, condition="solver", low=0, high=1).conditions
        ['A', 'B']
        """
        table, columns = frame_with_options(frame, options)
        return cls(*read_cells({"all": table}, columns)).announced()

    @classmethod
    def from_frames(
        cls, frames: Mapping[Any, pd.DataFrame], **options: Unpack[_FrameOptions]
    ) -> "Scores":
        """From a table per condition.

        Parameters
        ----------
        frames : mapping of DataFrame
            Each condition's table: long, or with a row per model and a column per dataset.
        **options
            The columns and the scaling, as for `read_scores`.

        Returns
        -------
        Scores

        Examples
        --------
        >>> table = pd.DataFrame({"model": ["x", "y"], "u": [0.9, 0.8], "v": [0.7, 0.6]})
        >>> Scores.from_frames({"A": table, "B": table}, low=0, high=1).conditions
        ['A', 'B']
        """
        if not isinstance(frames, Mapping) or not frames:
            raise InputError("Give a mapping from each condition to its DataFrame.")
        read = {_joined(name): frame_with_options(each, options) for name, each in frames.items()}
        tables = {name: own[0] for name, own in read.items()}
        columns = read.popitem()[1][1]
        for table in tables.values():
            table.frame = table.frame.set_axis(list(map(_joined, table.frame.columns)), axis=1)
            table.frame = table.frame.set_axis(list(map(_joined, table.frame.index)))
            table.row_names = table.frame.index.to_series(name="index")
        return cls(*read_cells(tables, columns)).announced()

    @property
    def conditions(self) -> list[Any]:
        """The conditions, in order of first appearance."""
        return list(self.cells["condition"].values.tolist())

    @property
    def models(self) -> pd.Index:
        """The models, sorted."""
        return as_labels(self.cells["model"].values.tolist()).rename("model")

    @property
    def datasets(self) -> pd.Index:
        """The datasets, sorted."""
        return as_labels(self.cells["dataset"].values.tolist()).rename("dataset")

    @property
    def by_question(self) -> bool:
        """Whether each of `datasets` is one question."""
        return self.unit == "question"

    @property
    def unit(self) -> str:
        """What each of `datasets` is: a "dataset", a "question" or a "fold"."""
        return unit_of(self.cells)

    @property
    def separate_suites(self) -> bool:
        """Whether the conditions are suites: there are several, and no dataset is in two."""
        suites = self.cells["score"].notnull().any("model").sum("condition")
        return len(self.conditions) > 1 and bool(suites.max() == 1)

    @property
    def scaled(self) -> Floats:
        """Scores by condition, model and dataset, from 0 at the worst bound to 1 at the best.

        A dataset on which all models tie has no range, and its scores become 1/2.
        """
        score, worst, best = (self.cells[name].values for name in ("score", "worst", "best"))
        span = (best - worst)[:, None]
        return np.asarray((score - worst[:, None]) / np.where(span == 0, 1, span) + (span == 0) / 2)

    def table(self, condition: Any = None) -> pd.DataFrame:
        """One condition's scaled scores, with a row per model and a column per dataset."""
        return pd.DataFrame((one := self.one(condition)).scaled[0], one.models, one.datasets)

    def aggregate(self, condition: Any = None, *, agg: Aggregate = "trimmed_mean") -> pd.DataFrame:
        """One condition's leaderboard. The trimmed mean leaves out a quarter at each end."""
        one = self.one(condition).complete()
        cut = trimmed(agg, len(one.datasets)) * (self.unit == "dataset")
        score = (
            np.sort(one.scaled[0], axis=1)[:, cut : len(one.datasets) - cut].mean(axis=1).round(12)
        )
        table = pd.DataFrame({"score": score, "rank": average_ranks(score)}, one.models)
        return table.sort_values("rank", kind="stable")

    def to_rankings(self, *, agg: Aggregate = "trimmed_mean") -> Rankings:
        """Each condition's leaderboard as a list, to ask how deep a long leaderboard holds."""
        whole = self.complete()
        return Rankings.from_scores(
            {c: whole.aggregate(c, agg=agg)["score"].rename(None) for c in self.conditions},
            ascending=False,
        )

    def select(
        self,
        *,
        conditions: Iterable[Any] | None = None,
        models: Iterable[Any] | None = None,
        datasets: Iterable[Any] | None = None,
    ) -> "Scores":
        """Only these. The bounds stay, so no remaining score changes."""
        chosen = {"condition": conditions, "model": models, "dataset": datasets}
        places = {
            dim: self._places(dim, names) for dim, names in chosen.items() if names is not None
        }
        places |= {dim: sorted(places[dim]) for dim in ("model", "dataset") if dim in places}
        cells = self.cells.isel(places)
        if cells.sizes["model"] < 2 or not cells["score"].size:
            raise InputError("At least two models, one dataset and one condition must remain.")
        return replace(self, cells=cells)

    def drop(self, *, models: Iterable[Any] = (), datasets: Iterable[Any] = ()) -> "Scores":
        """Without these. The bounds stay, so no remaining score changes."""
        return self.select(
            models=self.models.delete(self._places("model", models)),
            datasets=self.datasets.delete(self._places("dataset", datasets)),
        )

    def complete(self, drop_incomplete: bool = False) -> "Scores":
        """These scores if none is missing. Otherwise an error, or what is left without gaps."""
        present = self.cells["score"].notnull()
        if self.separate_suites:
            whole = (present | ~present.any("model")).all(("condition", "dataset")).values
            if whole.all() or drop_incomplete:
                note = f"Dropped as incomplete: {listing(self.models[~whole], 20)}."
                dropped = () if whole.all() else (Note.MISSING_SCORES(note),)
                kept = replace(self, findings=(*self.findings, *dropped))
                return kept.select(models=self.models[whole])
            for condition in self.conditions:
                self.one(condition).complete()
        if present.all():
            return self
        if not drop_incomplete:
            raise InputError(
                f"{describe_gaps(self.cells)} Use --drop-incomplete (drop_incomplete=True), or the "
                "Bayesian model, which needs no complete table."
            )
        cells, notes = drop_gaps(self.cells)
        return replace(self, cells=cells, findings=(*self.findings, *notes))

    def to_dataset(self) -> xr.Dataset:
        """The scores, as a result stores them."""
        return self.cells

    @classmethod
    def from_dataset(cls, data: xr.Dataset) -> "Scores":
        """The scores that a result stored."""
        return cls(data)

    def __getitem__(self, condition: Any) -> "Scores":
        return self.select(conditions=[condition])

    def __repr__(self) -> str:
        sizes = f"{len(self.models):,} models on {counted(len(self.datasets), self.unit)}"
        return f"Scores of {sizes} under {listing(self.conditions)}"

    def one(self, condition: Any = None) -> "Scores":
        """The condition that is named, or the only one, with the datasets that it has."""
        if condition is None and len(self.conditions) > 1:
            raise InputError(f"Name one of the conditions {listing(self.conditions, 20)}.")
        one = self if condition is None else self[condition]
        scored = one.datasets[one.cells["score"].notnull().any(("condition", "model")).values]
        return one.select(datasets=scored) if self.separate_suites else one

    def _places(self, dim: str, names: Iterable[Any]) -> list[int]:
        known = {str(label): i for i, label in enumerate(self.cells[dim].values)}
        wanted = [names] if isinstance(names, str) else [str(_joined(name)) for name in names]
        # A label that was given as 1.0 is kept as 1.
        wanted = [name if name in known else name.removesuffix(".0") for name in wanted]
        if unknown := [name for name in wanted if name not in known]:
            raise InputError(f"No {dim} {listing(unknown)}. There are {listing(known, 20)}.")
        return [known[name] for name in dict.fromkeys(wanted)]


def trimmed(agg: str, n_datasets: int) -> int:
    """How many scores an aggregate leaves out at each end, before it takes the mean."""
    check_choice("agg", agg, ("trimmed_mean", "mean", "median"))
    return {"trimmed_mean": n_datasets // 4, "mean": 0, "median": (n_datasets - 1) // 2}[agg]


@with_tried_advice
def read_scores(*paths: FilePath, **options: Unpack[_ReadOptions]) -> Scores:
    """Read models' scores on datasets. Columns with usual names are found.

    Parameters
    ----------
    *paths : path
        One file, which may have a condition column, or a file for each condition or each model. A
        file that holds one model and no name for it lends it its own name, or its folder's.
    **options
        Those below.

    Returns
    -------
    Scores

    Other Parameters
    ----------------
    model, dataset : str or sequence of str
        The column of each, or several columns that name it together.
    score, condition, metric : str
        The column of each.
    question : str or sequence of str
        For results question by question, its column. The score is then 1 for right and 0 for wrong,
        a share or any other number, and `dataset` is optional. A column such as `question_id` is
        found.
    blank : {"wrong", "missing"}
        What a question's blank score is: a failure to answer, or a question that was not asked.
    missing_code : float or "none"
        A number that stands for no score. A usual one, such as −1, is otherwise asked about.
    fold : str
        For cross-validation, the column of folds. One with such a name is found. Within several
        datasets, folds are averaged.
    n_folds : float
        Into how many folds each round cut the dataset, or 1 over the share that a resample tested.
    seed : str
        The column that tells repeated runs of one cell apart. They are averaged.
    use_metric : str
        Keep only the rows of this metric.
    rows : {"models", "datasets"}
        In a wide table, what each row is.
    low, high : float, mapping or str
        The range of the raw scores: a number, or one per dataset. Or a model's name: the `low`
        model then scores 0, and the `high` model 1. By default, each condition's observed range.
    lower_is_better, higher_is_better : bool, sequence or mapping
        The datasets or metrics on which less, or more, is better, or True or "all" for all. A
        known name such as RMSE needs neither, and a metric that is not known is asked about.
    drop_incomplete : bool
        Whether to drop datasets that a condition lacks, and then models with a missing score. A
        model that leads stays, and its missing datasets go. So do missing questions.
    sep, header, skip, decimal, encoding, sheet, where, ignore : optional
        How to read the file, as for `read_rankings`.

    Examples
    --------
    >>> path = "examples/simulated_scores.csv"
    >>> read_scores(path, condition="optimiser", low=0, high=1).conditions
    ['Adam', 'SGD']
    """
    file_options, given = split_options(options)
    roles = "model", "dataset", "question", "fold", "score", "condition", "seed"
    named = [given.get(role) for role in roles]
    known = [*USUAL_NAMES, *(n for names in named for n in as_list(names) if not str(n).isdigit())]
    if not paths:
        raise InputError("Give at least one file.")
    by_name = read_score_files(paths, known, file_options, given)
    return Scores(*read_cells(by_name, given)).announced()


def _joined(label: Any) -> Any:
    """A label of several parts as one."""
    return " / ".join(map(str, label)) if isinstance(label, tuple) else label
