"""Votes between pairs of items, and which items they connect."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from numbers import Real
from typing import Any, Unpack

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.files.advice import with_tried_advice
from rankdepth.data.files.tables import (
    FileOptions,
    FilePath,
    FrameOptions,
    frame_with_options,
    header_hints,
    read_table,
    split_options,
)
from rankdepth.data.files.vote_columns import USUAL_NAMES, VoteColumns, named_labels, read_votes
from rankdepth.data.labels import as_labels, whole_as_int
from rankdepth.data.lineups import Lineups, Teams, renumbered
from rankdepth.errors import InputError, LimitError, check_number, counted, listing
from rankdepth.findings import Finding, Input, Note, Warn

OUTCOMES = ("wins_a", "wins_b", "ties")
#: The details that are saved as they are.
_PLAIN = ("grade", "share", "margin", "neutral")
_EPOCH = np.datetime64("1970-01-01", "us")
_DAY = np.timedelta64(1, "D")


class _FrameOptions(VoteColumns, FrameOptions):
    pass


class _ReadOptions(VoteColumns, FileOptions):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons(Input):
    """Contests between two sides, a and b. Build them with `from_frame` or `read_comparisons`."""

    items: pd.Index
    #: By row, each side's place in `items`. Teams have a column for each member, and −1 for none.
    a: Ints
    b: Ints
    #: By row, the wins of a, the wins of b and the ties. They are integers unless some are not.
    counts: Any
    #: Whether the rows are single votes in the order in which they were cast.
    ordered: bool
    #: False when side a is simply the winner, so that no order effect can be learned.
    sided: bool
    #: By row, whichever were given of "rater" and "group" (categorical), "neutral", "time", and
    #: side a's "grade", "share" or "margin". `counts` holds those as a win, a loss or a tie.
    details: pd.DataFrame
    #: By row, numbers that may favour side a.
    covariates: pd.DataFrame
    findings: tuple[Finding, ...] = ()
    #: The form in which the dates were written, unless it is ISO.
    time_format: str | None = None
    #: By role, the names of the columns that a table of fixtures would have too.
    columns: Mapping[str, list[str]] = field(default_factory=dict)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, **columns: Unpack[_FrameOptions]) -> "Comparisons":
        """From a row per vote, or per pair with its counts. Columns with usual names are found.

        Parameters
        ----------
        frame : DataFrame
            The votes, in pandas or polars.
        **columns
            Name `winner` and `loser`; or `a` and `b`, with `outcome`, with `score_a` and `score_b`,
            with `grade`, or with `wins_a`, `wins_b` and `ties`. `read_comparisons` describes these
            and the rest. A list of columns makes a side a team.

        Returns
        -------
        Comparisons

        Examples
        --------
        >>> Comparisons.from_frame(pd.DataFrame({"winner": ["x", "y"], "loser": ["y", "z"]}))
        Comparisons: 2 votes on 3 items
        """
        return cls(**read_votes(*frame_with_options(frame, columns))).announced()

    @property
    def n_votes(self) -> int:
        """The number of votes, ties included."""
        return round(float(self.row_votes.sum()))

    @property
    def n_ties(self) -> int:
        """The number of tied votes."""
        return int(np.ceil(self.counts[:, 2].sum()))

    @property
    def raters(self) -> pd.Index:
        """The raters in order of first appearance. Empty when none were given."""
        given = "rater" in self.details
        return as_labels(self.details["rater"].cat.categories if given else ())

    @property
    def votes_by_item(self) -> Ints:
        """The number of votes in which each item took part."""
        return self.lineups.totals(self.row_votes, len(self.items)).round().astype(np.int64)

    @cached_property
    def row_votes(self) -> Floats:
        """By row, the number of its votes."""
        wins, losses, ties = self.counts.T
        return np.asarray(wins + losses + ties, float)

    @property
    def has_teams(self) -> bool:
        """Whether a side may have several members."""
        return self.a.ndim == 2

    @property
    def is_uneven(self) -> bool:
        """Whether one side is ever larger than the other."""
        return self.has_teams and bool(self.lineups.signs.sum(axis=1).any())

    @cached_property
    def lineups(self) -> Lineups:
        """By row, who takes part and on which side."""
        return Lineups.of(self.a, self.b)

    @cached_property
    def teams(self) -> Teams:
        """By row, the two sides as one number each."""
        return Teams.of(self.a, self.b)

    @property
    def dated(self) -> bool:
        """Whether the votes have times."""
        return "time" in self.details

    def times(self, purpose: str) -> Floats:
        """By row, the time as a number: for dates, days. An error if `purpose` has none to use."""
        if not self.dated:
            raise InputError(f"{purpose} needs dated votes. Name their column with --time (time=).")
        times = self.details["time"].to_numpy()
        return np.asarray((times - _EPOCH) / _DAY if times.dtype.kind == "M" else times, float)

    def time_of(self, when: Any) -> float:
        """A user's date or number on the scale of `times`.

        A date is ISO, in the votes' form, or in seconds since 1970.
        """
        self.times("A date")
        if self.details["time"].dtype.kind != "M":
            with suppress(ValueError):
                when = float(when) if isinstance(when, str) else when
            return check_number("With times that are numbers, a time", when)
        text = str(whole_as_int(when)) if isinstance(when, Real) else when
        form = self.time_format
        if isinstance(text, str) and re.fullmatch(r"\d{9,10}(\.\d+)?", text):
            return float(np.timedelta64(round(1e6 * float(text)), "us") / _DAY)
        for each in (form, form.partition(" %H")[0].partition(" %I")[0]) if form else ():
            with suppress(TypeError, ValueError):
                text = datetime.strptime(text, each)
        like = f"{when!r} is not a date like {f'{form} or ' if form else ''}2024-12-31."
        # Such a date may have its day or its month first.
        if isinstance(text, str) and re.match(r"\s*\d\d?[-/. ]\d\d?[-/. ]", text):
            raise InputError(like)
        try:
            return float((pd.Timestamp(text).to_datetime64() - _EPOCH) / _DAY)
        except (TypeError, ValueError) as error:
            raise InputError(like) from error

    def time_labels(self, times: Floats) -> pd.Index:
        """Numbers on the scale of `times` as the votes had them: as dates, or as numbers."""
        dates = self.details["time"].dtype.kind == "M"
        return pd.Index(_as_dates(times) if dates else times, name="time")

    @property
    def active(self) -> Bools:
        """By item, whether it still takes part. Without times, all do.

        An item has retired if it has missed the last tenth of the votes, in which at its own pace
        it would have had ten.
        """
        n = len(self.items)
        sizes = np.maximum(self.row_votes, 1e-9)
        size = sizes.sum()
        ends = np.cumsum(sizes)
        members = self.lineups.members
        first = np.full(n, float(size))
        last = np.zeros(n)
        for place in members.T:
            np.minimum.at(first, place, ends - sizes)
            np.maximum.at(last, place, ends - 1)
        idle = size - 1 - last
        rows = self.lineups.totals(sizes, n)
        missed = idle * rows / np.maximum(last - first, size / 100)
        return np.asarray((idle < size / 10) | (missed < 10) | (not self.dated))

    @cached_property
    def components(self) -> Ints:
        """By item, the number of the group that votes connect it to, with 1 for the largest."""
        members = self.lineups.members
        first = np.repeat(members[:, 0], members.shape[1] - 1)
        return _connected_groups(len(self.items), first, members[:, 1:].ravel(), "weak")

    def largest_group(self) -> "Comparisons":
        """The votes of the largest group of items that votes connect."""
        main = self.components == 1
        if main.all():
            return self
        said = f"Kept the largest connected group, without {listing(self.items[~main])}."
        kept = self.take(main[self.lineups.members[:, 0]])
        return replace(kept, findings=(*self.findings, Note.DROPPED_ITEMS(said)))

    def cluster_codes(self, name: str, purpose: str) -> Ints:
        """By row, the number of its "rater" or "group". An error if `purpose` has too few."""
        if name not in self.details or len(self.details[name].cat.categories) < 2:
            raise InputError(
                f"{purpose} needs two or more {name}s. Name their column with --{name} ({name}=)."
            )
        return np.asarray(self.details[name].cat.codes, np.int64)

    def rater_codes(self, purpose: str) -> Ints:
        """By row, the rater's place in `raters`."""
        return self.cluster_codes("rater", purpose)

    def single_votes(self) -> tuple[Ints, Ints]:
        """For each vote, its row and its place in `OUTCOMES`."""
        counts = self.counts
        if counts.dtype.kind == "f":
            # Half a win for each side is a tie.
            halves = np.all(counts[:, :2] % 1 == 0.5, axis=1)
            counts = counts + np.outer(halves, [-0.5, -0.5, 1])
            if (counts % 1).any():
                raise LimitError("Elo plays whole votes, and these counts are fractions.")
        cells = np.repeat(np.arange(counts.size), counts.astype(np.int64).ravel())
        return cells // 3, cells % 3

    def scores(self) -> Floats:
        """By row and place in `OUTCOMES`, side a's score. A grade or a share has its own."""
        if "share" in self.details:
            return np.tile(self.details["share"].to_numpy()[:, None], 3)
        if "grade" in self.details:
            return np.tile(grade_scores(self.details["grade"].to_numpy())[:, None], 3)
        return np.broadcast_to([1, 0, 0.5], self.counts.shape)

    def total_scores(self) -> Floats:
        """By row, the sum of side a's scores."""
        return np.asarray((self.counts * self.scores()).sum(axis=1))

    def take(self, rows: Bools | Ints) -> "Comparisons":
        """These rows, with only the items and raters that occur in them."""
        a, b, items = renumbered(self.a[rows], self.b[rows], self.items)
        details = self.details.iloc[rows].reset_index(drop=True)
        for name in {"rater", "group"} & set(details):
            details[name] = details[name].cat.remove_unused_categories()
        covariates = self.covariates.iloc[rows].reset_index(drop=True)
        return replace(
            self,
            items=items,
            a=a,
            b=b,
            counts=self.counts[rows],
            details=details,
            covariates=covariates,
        )

    @property
    def groups(self) -> list[Any]:
        """The groups that have names."""
        return named_labels(self.details["group"].cat.categories if "group" in self.details else ())

    def by_group(self) -> dict[Any, "Comparisons"]:
        """Each group's votes."""
        if "group" not in self.details:
            raise InputError("These votes have no groups. Name their column with --group (group=).")
        group = self.details["group"]
        return {name: self.take((group == name).to_numpy()) for name in self.groups}

    def to_dataset(self) -> xr.Dataset:
        """The votes, as a result stores them."""
        sides = ("row", "member")[: self.a.ndim]
        data: dict[str, Any] = {
            "a": (sides, self.a, {"columns": json.dumps(self.columns)}),
            "b": (sides, self.b),
            "counts": (("row", "outcome"), self.counts),
            "ordered": self.ordered,
            "sided": self.sided,
        }
        labels = {"item": self.items.to_numpy(), "outcome": np.array(OUTCOMES, object)}
        for name, cells in self.details.items():
            if name in _PLAIN:
                data[name] = ("row", cells.to_numpy())
            elif name == "time":
                form = {"format": self.time_format} if self.time_format else {}
                data[name] = ("row", self.times(""), form)
                data["time_is_date"] = cells.dtype.kind == "M"
            else:
                data[f"{name}_index"] = ("row", cells.cat.codes.to_numpy())
                labels[name] = as_labels(cells.cat.categories).to_numpy()
        if len(self.covariates.columns):
            data["covariates"] = (("row", "covariate"), self.covariates.to_numpy())
            labels["covariate"] = self.covariates.columns.to_numpy(object)
        return xr.Dataset(data, labels)

    @classmethod
    def from_dataset(cls, data: xr.Dataset) -> "Comparisons":
        """The votes that a result stored."""
        details = pd.DataFrame(index=pd.RangeIndex(data.sizes["row"]))
        covariates = data["covariates"].to_pandas() if "covariates" in data else details.copy()
        for name in ("rater", "group"):
            if name in data.coords:
                labels = as_labels(data[name].values.tolist())
                details[name] = pd.Categorical.from_codes(data[f"{name}_index"].values, labels)
        for name in (name for name in _PLAIN if name in data):
            details[name] = data[name].values
        if "time" in data:
            times = data["time"].values
            details["time"] = _as_dates(times) if data["time_is_date"] else times
        a, b, counts = (np.array(data[name].values) for name in ("a", "b", "counts"))
        items = as_labels(data["item"].values.tolist())
        ordered, sided = bool(data["ordered"]), bool(data["sided"])
        form = data["time"].attrs.get("format") if "time" in data else None
        columns = json.loads(data["a"].attrs.get("columns", "{}"))
        return cls(items, a, b, counts, ordered, sided, details, covariates, (), form, columns)

    def __repr__(self) -> str:
        raters = f" by {counted(len(self.raters), 'rater')}" if len(self.raters) else ""
        return f"Comparisons: {counted(self.n_votes, 'vote')} on {len(self.items):,} items{raters}"


@with_tried_advice
def read_comparisons(path: FilePath, **options: Unpack[_ReadOptions]) -> Comparisons:
    """Read pairwise votes. Columns with usual names are found, and `notes` says which.

    Parameters
    ----------
    path : path
        Delimited text, .xlsx, JSON or Parquet.
    **options
        Those below.

    Returns
    -------
    Comparisons

    Other Parameters
    ----------------
    winner, loser : str or sequence of str
        The columns of the two items, where each row names the winner first. Several make a team,
        and a smaller team leaves some empty.
    a, b : str or sequence of str
        The same for two sides, where further columns give the result.
    outcome : str
        The column that says who won, or holds side a's share of the win.
    outcomes : mapping
        Further spellings of outcomes, each mapped to "a", "b", "tie" or "drop".
    outcome_is : {"name", "side"}
        How to read outcomes that could be either.
    grade : str
        The column of graded verdicts: numbers above 0 for side a and below 0 for side b, or
        Arena-Hard's labels from "A>>B" to "B>>A".
    score_a, score_b : str
        The columns of the two sides' scores.
    ascending : bool
        Whether the lower score wins. By default the columns' names settle that.
    wins_a, wins_b : str
        The columns that count each side's wins.
    ties : str or sequence of str
        Counts of ties, which are added up. Beside `winner` and `loser`, a flag for a tied row.
    count : str
        How many votes each row stands for.
    rater, group : str
        Who cast each vote, and what votes share, such as a prompt. A column called
        `question_id` or `prompt` is found.
    time, time_format : str
        When each vote was cast: numbers, ISO dates, or dates in a format such as "%d/%m/%Y".
        A column of dates is found, and so is their format where only one fits.
    far_dates : {"keep", "drop"}
        What to do with a few dates that lie far from all the others.
    neutral : str
        True where side a had no advantage of order or home ground.
    covariates : str or sequence of str
        Numbers whose increase may favour side a, such as its length minus that of b.
    sep, header, skip, decimal, encoding, sheet, where, ignore : optional
        How to read the file, as for `read_rankings`.

    Examples
    --------
    >>> read_comparisons("examples/simulated_votes.csv").n_votes
    300
    """
    file_options, given = split_options(options)
    table = read_table(path, [*USUAL_NAMES, *header_hints(given)], file_options)
    return Comparisons(**read_votes(table, given)).announced()


def grade_scores(grades: Floats) -> Floats:
    """Side a's score: 1 for the strongest grade, 1/2 for 0, and in line between, to 1/120."""
    return 0.5 + np.round(60 * grades / (np.abs(grades).max() or 1)) / 120


def _as_dates(days: Floats) -> Any:
    return _EPOCH + np.round(days * 86_400_000).astype("timedelta64[ms]")


def component_warnings(votes: Comparisons) -> list[Finding]:
    """Name the groups that no vote joins."""
    component = votes.components
    count = int(component.max())
    if count == 1:
        return []
    if np.mean(component == 1) > 0.5:
        message = (
            f"No vote connects {listing(votes.items[component > 1])} to the other items, so their "
            "ranks are arbitrary. --largest (votes.largest_group()) leaves them out."
        )
        return [Warn.UNCONNECTED(message, groups=count)]
    groups = "; ".join(listing(votes.items[component == i + 1], 4) for i in range(min(count, 6)))
    if count > 6:
        groups += "; …"
    message = (
        f"The items fall into {count} groups that no vote connects: {groups}. "
        "Ranks across these groups are arbitrary."
    )
    verdict = f"The votes cannot name a best item, since they fall into {count} unconnected groups."
    return [Warn.UNCONNECTED(message, groups=count, verdict=verdict)]


def check_estimate_exists(votes: Comparisons) -> None:
    """Refuse votes whose likelihood has no maximum. A tie counts as a win for both."""
    won, lost = (votes.counts[:, [side, 2]].any(axis=1) for side in (0, 1))
    winner = np.append(votes.a[won], votes.b[lost])
    loser = np.append(votes.b[won], votes.a[lost])
    group = _connected_groups(len(votes.items), winner, loser, "strong")
    if group.max() == 1:
        return
    across = group[winner] != group[loser]
    never = {
        "lost to": np.setdiff1d(group, group[loser[across]]),
        "beat": np.setdiff1d(group, group[winner[across]]),
    }
    verb = max(never, key=lambda verb: never[verb].max())
    raise InputError(
        "No maximum likelihood estimate exists, because the win graph is not strongly connected: "
        f"{listing(votes.items[group == never[verb].max()])} never {verb} any of the other items. "
        'Fit with "laplace" or "nuts", whose prior keeps strengths finite.'
    )


def _connected_groups(n: int, source: Ints, target: Ints, connection: str) -> Ints:
    """By item, the number of its "weak" or "strong" component, with 1 for the largest."""
    if n * n < len(source):
        source, target = np.divmod(np.flatnonzero(np.bincount(source * n + target)), n)
    graph = coo_array((np.ones(len(source), bool), (source, target)), shape=(n, n))
    labels = connected_components(graph, connection=connection)[1]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels] + 1
