"""Turn a table's columns into votes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from rankdepth import limits
from rankdepth.arrays import Floats
from rankdepth.data.files.cells import (
    blank,
    counts_rows,
    find_column,
    joined_column,
    lookalike_warnings,
    read_finite,
    read_labels,
    read_numbers,
    sorted_labels,
    usual_column,
)
from rankdepth.data.files.dates import read_times
from rankdepth.data.files.directions import LOSS
from rankdepth.data.files.grades import holds_labels, read_grades
from rankdepth.data.files.guesses import Guess
from rankdepth.data.files.layout import MISSING, NO_CHOICE, simplified
from rankdepth.data.files.outcomes import read_flags, read_outcomes
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, check_options, counted, listing


class VoteColumns(TypedDict, total=False):
    """Which column holds what."""

    winner: str | None
    loser: str | None
    a: str | None
    b: str | None
    outcome: str | None
    #: Further spellings of outcomes, each mapped to "a", "b", "tie" or "drop".
    outcomes: Mapping[Any, str] | None
    #: "name" or "side", for outcomes that could be either.
    outcome_is: str | None
    #: A verdict on a signed scale, above 0 for side a, or one of Arena-Hard's labels.
    grade: str | None
    score_a: str | None
    score_b: str | None
    wins_a: str | None
    wins_b: str | None
    #: Counts of ties, which are added up. Beside `winner` and `loser`, a flag for a tied row.
    ties: str | Sequence[str] | None
    #: How many votes each row stands for.
    count: str | None
    rater: str | None
    group: str | None
    #: When each vote was cast: numbers, ISO dates, or dates in `time_format`, such as "%d/%m/%Y".
    time: str | None
    time_format: str | None
    #: True where side a had no advantage of order or home ground.
    neutral: str | None
    #: Numbers whose increase may favour side a, such as its length minus that of b.
    covariates: str | Sequence[str] | None


_SIDES = (
    "left right", "model_a model_b", "item_a item_b", "a b", "home_team away_team", "home away",
    "item1 item2", "player1 player2", "team1 team2", "first second", "white black", "i j",
)  # fmt: skip
_SCORES = ("score_a score_b", "home_score away_score", "score1 score2", "home_goals away_goals")
_WINS = ("wins_a wins_b", "home_wins away_wins", "wins1 wins2", "win1 win2", "w_ij w_ji")
_OUTCOME = ("outcome", "winner", "result", "choice", "vote", "preference", "preferred")
_TIES = ("ties", "tie", "tied", "draws", "draw", "t_ij", "both_bad", "tie_bothbad")
_COUNT = ("count", "n", "freq", "frequency")
_RATER = ("rater", "rater_id", "worker", "worker_id", "judge", "annotator", "participant", "voter")
_QUESTION = ("question_id", "prompt_id", "query_id", "question", "prompt", "query")
#: A group with a longer label than this, such as a prompt's whole text, gets a number.
_LONGEST_LABEL = 80
_LOW_WINS = re.compile(
    r"(?<!full.)(?<!half.)(?<![a-z])(time|seconds|strokes|rank|place|position)(?![a-z])", re.I
)
HIGHER_WINS = "The side with the higher score wins."
_RESULTS = ("outcome", "grade", "score_a", "score_b", "wins_a", "wins_b")
#: Names that mark a row as the header. Those of the sides could as well be items or outcomes.
USUAL_NAMES = " ".join([*_SCORES, *_WINS, *_OUTCOME, *_RATER, "loser"]).split()


def read_votes(table: Table, given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Comparisons`."""
    check_options(given, VoteColumns)
    roles = {key: value for key, value in given.items() if value is not None and _as_list(value)}
    spelling = roles.pop("outcomes", None), roles.pop("outcome_is", None)
    time_format = roles.pop("time_format", None)
    for role in roles.keys() & {"winner", "loser", "a", "b"}:
        roles[role] = joined_column(table, _as_list(roles[role]), role)
    _complete(table, roles, mapped=bool(spelling[0]))
    _drop_non_votes(table, roles)
    found = {
        role: [find_column(table, name, role.replace("_", "-")) for name in _as_list(names)]
        for role, names in roles.items()
    }
    column = {role: cells[0] for role, cells in found.items()}
    read_as = "; ".join(f"{role} {listing(c.name for c in cells)}" for role, cells in found.items())
    taken = [cells.name for each in found.values() for cells in each]
    unused = [name for name in table.frame.columns if name not in taken]
    table.notes.append(f"Columns: {read_as}." + f" Not used: {listing(unused)}." * bool(unused))
    for name in (name for name in unused if "winner" in roles and simplified(name) in _OUTCOME):
        table.warnings.append(
            f"Every row counts as a win, whatever {name!r} says. If it marks ties, name the two "
            "sides with --a and --b, and that column with --outcome."
        )

    sides = (
        (column["winner"], column["loser"]) if "winner" in column else (column["a"], column["b"])
    )
    (a, b), items = read_labels(table, *sides)
    grades = read_grades(table, column["grade"], sides[0].name) if "grade" in column else None
    counts = _counts(table, found, sides, spelling, grades)
    limits.check_limit("votes", counts.sum(), limits.VOTES, "Analyse a sample of them.")
    if "wins_a" in column and (idle := ~counts.any(axis=1)).any() and unused:
        table.warnings.append(
            f"{counted(idle.sum(), 'row')} of {table.source} had no win or tie. If "
            f"{listing(unused)} counts ties, name it with --ties."
        )
    # A program marks what is missing in one way, so several such labels are meant as names.
    if len(vague := items.intersection(["NA", "N/A", "NaN", "null", "#N/A"])) == 1:
        Guess.NO_ANSWER.doubt(table, names=listing(vague))
    if marks := [item for item in items if simplified(item) in NO_CHOICE]:
        Guess.NO_ANSWER.doubt(table, names=listing(marks))
    if n_own := counts[a == b].sum():
        table.notes.append(f"Dropped {counted(n_own, 'contest')} of an item with itself.")
    rows = np.flatnonzero((a != b) & counts.any(axis=1))
    if not len(rows):
        raise InputError(f"{table.source} has no vote between two different items.")
    ordered = "wins_a" not in column and "count" not in column
    if "time" in column:
        times = read_times(table, column["time"], time_format)
        rows = rows[np.argsort(times[rows], kind="stable")]
    elif (dates := usual_column(table, ("date", "time", "timestamp", "tstamp"))) in unused:
        table.notes.append(f"To follow strengths over time, name {dates!r} with --time.")
    (a, b), used = sorted_labels([a[rows], b[rows]], items)
    if len(used) < len(items):
        table.notes.append(f"Left with no vote, and dropped: {listing(items.difference(used))}.")

    details = pd.DataFrame(index=pd.RangeIndex(len(rows)))
    for role in ("rater", "group"):
        if role in column:
            (codes,), labels = read_labels(table, _shortened(table, column[role]))
            codes, order = pd.factorize(codes[rows])
            details[role] = pd.Categorical.from_codes(codes, labels[order])
    if grades is not None:
        details["grade"] = grades[rows]
    if "neutral" in column:
        details["neutral"] = read_flags(table, column["neutral"])[rows]
    if "time" in column:
        details["time"] = times[rows]
    covariates = {str(c.name): read_finite(table, c)[rows] for c in found.get("covariates", ())}
    return {
        "items": used,
        "a": a,
        "b": b,
        "counts": counts[rows] if (counts % 1).any() else counts[rows].astype(np.int64),
        "ordered": ordered,
        "sided": "winner" not in column and ("wins_a" not in column or "wins_b" in column),
        "details": details,
        "covariates": pd.DataFrame(covariates, details.index),
        "notes": tuple(table.notes),
        "warnings": tuple(table.warnings + lookalike_warnings(used, "items")),
    }


def _as_list(names: Any) -> list[Any]:
    return list(names) if isinstance(names, list | tuple) else [names]


def _shortened(table: Table, cells: pd.Series) -> pd.Series:
    codes, labels = pd.factorize(cells)
    if blank(cells).any() or all(
        len(str(x)) <= _LONGEST_LABEL and "\n" not in str(x) for x in labels
    ):
        return cells
    table.notes.append(
        f"The long texts in {str(cells.name)!r} are numbered from 1, in their order."
    )
    return pd.Series(codes + 1, cells.index, name=cells.name)


def _complete(table: Table, roles: dict[str, Any], mapped: bool) -> None:
    """Give the roles that the user left open to columns with usual names."""

    def fill(wanted: str, choices: Sequence[str]) -> bool:
        for choice in choices:
            taken = {simplified(name) for names in roles.values() for name in _as_list(names)}
            names = [usual_column(table, [word]) for word in choice.split()]
            pairs = {
                role: name
                for role, name in zip(wanted.split(), names, strict=True)
                if role not in roles
            }
            if all(name is not None and simplified(name) not in taken for name in pairs.values()):
                roles.update(pairs)
                return True
        return False

    columns = list(table.frame.columns)
    if (
        not roles.keys() & {"winner", "loser", "a", "b"}
        and not table.has_header
        and len(columns) in (2, 3)
    ):
        roles.update(
            zip(
                ("winner", "loser") if len(columns) == 2 else ("a", "b", "outcome"),
                columns,
                strict=True,
            )
        )
    if not roles.keys() & {"a", "b", *_RESULTS}:
        fill("winner loser", ["winner loser"])
    if not roles.keys() & {"winner", "loser"}:
        fill("a b", _SIDES)
        if not mapped and not roles.keys() & set(_RESULTS[1:]):
            named = [find_column(table, roles["outcome"], "outcome")] if "outcome" in roles else []
            labelled = list(filter(holds_labels, named or (c for _, c in table.frame.items())))
            if len(labelled) == 1:
                roles.pop("outcome", None)
                roles["grade"] = labelled[0].name
        for wanted, usual in (
            ("wins_a wins_b", _WINS),
            ("outcome", _OUTCOME),
            ("score_a score_b", _SCORES),
            ("grade", ["grade"]),
        ):
            if not roles.keys() & set(_RESULTS):
                fill(wanted, usual)
    kinds = (
        "winner loser",
        "a b outcome",
        "a b grade",
        "a b score_a score_b",
        "a b wins_a wins_b",
        "a b wins_a",
    )
    if roles.keys() & {"winner", "loser", "a", "b", *_RESULTS} not in [
        set(k.split()) for k in kinds
    ]:
        raise InputError(
            f"Cannot tell the votes in {table.source} from its columns, {listing(columns, 20)}. "
            "Name --winner and --loser; or --a and --b with one of --outcome, --grade, --score-a "
            "and --score-b, or --wins-a and --wins-b. For ranked ballots, name --ballot, --item "
            "and --place, or --places, or --items."
        )
    if "ties" in roles and not roles.keys() & {"winner", "wins_a"}:
        raise InputError("--ties goes with --wins-a and --wins-b, or with --winner and --loser.")
    if "count" in roles and "wins_a" in roles:
        raise InputError("--count does not go with --wins-a, which already counts votes.")
    ties = [name for word in _TIES if (name := usual_column(table, [word])) is not None]
    if ties and roles.keys() & {"winner", "wins_a"}:
        roles.setdefault("ties", ties)
    if not roles.keys() & {"wins_a", "count"} and fill("count", _COUNT):
        _check_count(table, roles["count"])
    fill("neutral", ["neutral"])
    if "rater" not in roles and fill("rater", _RATER) and blank(table.frame[roles["rater"]]).any():
        Guess.GAPS.doubt(table, name=roles.pop("rater"), role="rater")
    if "group" not in roles and fill("group", _QUESTION):
        gaps = blank(table.frame[roles["group"]])
        asked = table.frame[roles["group"]][~gaps]
        if asked.nunique() < 2 or asked.duplicated().mean() < 0.1:
            del roles["group"]
        elif gaps.any():
            Guess.GAPS.doubt(table, name=roles.pop("group"), role="question")


def _check_count(table: Table, name: Any) -> None:
    """A table of counts has whole ones, some of them small, and each kind of vote once."""
    cells, others = table.frame[name], table.frame.drop(columns=name)
    if counts_rows(cells):
        Guess.COUNT_OR_ROW.doubt(table, name=name)
    numbers, vague = pd.to_numeric(cells, errors="coerce"), simplified(name) != "count"
    doubts = {
        f"{(rival := usual_column(Table(others), _COUNT))!r} may be one too": rival is not None,
        "rows that are otherwise the same come again": vague and others.duplicated().any(),
        "it has fractions": vague and (numbers % 1 > 0).any(),
        "none of its values is small": simplified(name).startswith("freq") and numbers.min() >= 50,
    }
    if why := next((why for why, holds in doubts.items() if holds), None):
        Guess.COUNT.doubt(table, name=name, why=why)


def _drop_non_votes(table: Table, roles: Mapping[str, Any]) -> None:
    """Drop the rows with no answer, and the rows of question texts under a survey's header."""

    def columns(*names: str) -> list[pd.Series]:
        named = (name for role in names if role in roles for name in _as_list(roles[role]))
        return [find_column(table, name, names[0].replace("_", "-")) for name in named]

    sides, counts = columns("winner", "loser", "a", "b"), columns("wins_a", "wins_b", "ties")
    unanswered = blank(sides[0]) & blank(sides[1])
    if "wins_a" in roles:
        missing = [c.isna() | c.astype(str).str.casefold().isin(MISSING) for c in counts]
        unanswered |= np.all(missing, axis=0)
    texts = np.zeros(len(unanswered), bool)
    for row in range(min(2, len(texts) - 1)):
        cells = [side.iloc[row] for side in sides]
        texts[row] = all(re.search(r"\?$|^{.*}$", str(cell)) for cell in cells) and all(
            side.isin(cells).sum() == 1 for side in sides
        )
    if unanswered.any():
        table.notes.append(f"Dropped {counted(unanswered.sum(), 'row')} with no answer.")
    if texts.any():
        table.warnings.append(
            f"Dropped {counted(texts.sum(), 'row')} of question texts at the top."
        )
    if (dropped := unanswered | texts).any() and not dropped.all():
        table.frame = table.frame[~dropped]


def _counts(
    table: Table,
    found: dict[str, list[pd.Series]],
    sides: tuple[pd.Series, pd.Series],
    spelling: Any,
    grades: Floats | None,
) -> Floats:
    def total_of(role: str) -> Floats:
        total = np.zeros(len(table.frame))
        for cells in found.get(role, ()):
            numbers = read_finite(table, cells)
            if (bad := numbers < 0).any():
                raise InputError(
                    f"{table.place(cells, int(bad.argmax()))} is not a count of 0 or more."
                )
            total += numbers
        return total

    if "wins_a" in found:
        return np.column_stack([total_of(role) for role in ("wins_a", "wins_b", "ties")])
    if grades is not None:
        score = (np.sign(grades) + 1) / 2
        if missing := np.isnan(score).sum():
            table.notes.append(f"Dropped {counted(missing, 'row')} with no grade.")
    elif "outcome" in found:
        score = read_outcomes(table, found["outcome"][0], sides, *spelling)
        if dropped := int(np.sum(score < 0)):
            table.notes.append(f"Dropped {counted(dropped, 'row')} for the outcome.")
    elif "score_a" in found:
        first, second = (read_numbers(table, found[role][0]) for role in ("score_a", "score_b"))
        score = np.select([first > second, first < second, first == second], [1, 0, 0.5], np.nan)
        names = [str(found[role][0].name) for role in ("score_a", "score_b")]
        table.notes.append(HIGHER_WINS)
        if all(LOSS.search(name) or _LOW_WINS.search(name) for name in names):
            Guess.HIGHER_WINS.doubt(table, names=listing(names))
        if missing := np.isnan(score).sum():
            table.notes.append(f"Dropped {counted(missing, 'contest')} with a missing score.")
    else:
        score = np.ones(len(table.frame))
        for cells in found.get("ties", ()):
            score[read_flags(table, cells)] = 0.5
    counts: Floats = (score[:, None] == [1, 0, 0.5]).astype(float)
    return counts * total_of("count")[:, None] if "count" in found else counts
