"""Turn a table's columns into votes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from rankdepth import limits
from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.files.cells import (
    blank,
    columns_note,
    counts_rows,
    find_column,
    metric_cells,
    read_finite,
    read_labels,
    read_numbers,
    unused_columns,
    usual_column,
)
from rankdepth.data.files.dates import date_column, near_rows, read_times
from rankdepth.data.files.directions import has_far_zeros, which_end
from rankdepth.data.files.layout import MISSING, NO_CHOICE, simplified
from rankdepth.data.files.metrics import sense, words
from rankdepth.data.files.outcomes import (
    holds_labels,
    read_flags,
    read_grades,
    read_outcomes,
    tied_rows,
)
from rankdepth.data.files.tables import Table, refuse_options
from rankdepth.data.files.teams import numbered_columns, read_sides
from rankdepth.data.files.weights import ask_for_counts, count_column
from rankdepth.data.labels import lookalike_warnings
from rankdepth.data.lineups import Lineups, renumbered
from rankdepth.errors import InputError, check_flag, check_options, counted, listing
from rankdepth.findings import Ask, Note, Warn, use


class VoteColumns(TypedDict, total=False):
    """Which column holds what."""

    #: Several columns make a team.
    winner: str | Sequence[str] | None
    loser: str | Sequence[str] | None
    a: str | Sequence[str] | None
    b: str | Sequence[str] | None
    outcome: str | None
    #: Further spellings of outcomes, each mapped to "a", "b", "tie" or "drop".
    outcomes: Mapping[Any, str] | None
    #: "name" or "side", for outcomes that could be either.
    outcome_is: str | None
    #: A verdict on a signed scale, above 0 for side a, or one of Arena-Hard's labels.
    grade: str | None
    score_a: str | None
    score_b: str | None
    #: Whether the lower of the two scores wins.
    ascending: bool | None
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
    #: "keep" or "drop", for a few dates that lie far from all the others.
    far_dates: str | None
    #: True where side a had no advantage of order or home ground.
    neutral: str | None
    #: Numbers whose increase may favour side a, such as its length minus that of b.
    covariates: str | Sequence[str] | None


SIDES = (
    "left right", "model_a model_b", "item_a item_b", "a b", "home_team away_team", "home away",
    "item1 item2", "player1 player2", "team1 team2", "first second", "white black", "i j",
)  # fmt: skip
_SCORES = ("score_a score_b", "home_score away_score", "score1 score2", "home_goals away_goals")
_WINS = ("wins_a wins_b", "home_wins away_wins", "wins1 wins2", "win1 win2", "w_ij w_ji")
_OUTCOME = ("outcome", "winner", "result", "choice", "vote", "preference", "preferred")
_TIES = ("ties", "tie", "tied", "draws", "draw", "t_ij", "both_bad", "tie_bothbad")
#: In the order of choice.
_RATERS = (
    "rater", "worker", "judge", "annotator", "participant", "voter", "labeler", "labeller",
    "evaluator", "reviewer", "assessor", "grader", "panelist", "taster", "listener", "observer",
    "respondent", "juror", "consumer", "customer", "student", "user", "username", "prolific",
    "email", "subject",
)  # fmt: skip
_OF_LABELS = {"id", "pid", "uid", "name", "no", "number", "code", "hash", "address", "model"}
_QUESTION = ("question_id", "prompt_id", "query_id", "question", "prompt", "query")
#: A group with a longer label than this, such as a prompt's whole text, gets a number.
_LONGEST_LABEL = 80
#: More groups than this are no kinds that people typed, so their spellings are not compared.
_FEW_GROUPS = 30
#: The options that name no column, each with the column that it is about.
_SETTINGS = {
    "outcomes": "outcome", "outcome_is": "outcome", "ascending": "score_a", "time_format": "time",
    "far_dates": "time",
}  # fmt: skip
_UNNAMED = "(unnamed "
NEUTRAL = ("neutral", "is_neutral", "neutral_venue", "neutral_site", "neutral_ground")
_VAGUE = ("NA", "N/A", "NaN", "null", "#N/A")
_SIDE_ROLES = {"winner", "loser", "a", "b"}
_OF_FIXTURES = {*_SIDE_ROLES, "time", "neutral"}
_RESULTS = ("outcome", "grade", "score_a", "score_b", "wins_a", "wins_b")
#: The sets of roles that make up a vote.
_LAYOUTS = (
    {"winner", "loser"},
    {"a", "b", "outcome"},
    {"a", "b", "grade"},
    {"a", "b", "score_a", "score_b"},
    {"a", "b", "wins_a", "wins_b"},
    {"a", "b", "wins_a"},
)
#: Names that mark a row as the header. Those of the sides could as well be items or outcomes.
USUAL_NAMES = " ".join([*_SCORES, *_WINS, *_OUTCOME, *_RATERS[:6], "loser"]).split()


def read_votes(table: Table, given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Comparisons`, from a table and the `VoteColumns` that the user gave."""
    check_options(given, VoteColumns)
    roles = {key: value for key, value in given.items() if value is not None and _as_list(value)}
    settings = {name: roles.pop(name) for name in _SETTINGS if name in roles}
    _complete(table, roles, mapped=bool(settings.get("outcomes")))
    _drop_non_votes(table, roles)
    _use_further_columns(table, roles)
    for name in (name for name in settings if _SETTINGS[name] not in roles):
        refuse_options(settings, f"A table with no --{_SETTINGS[name].replace('_', '-')}", [name])
    found = {
        role: [find_column(table, name, role.replace("_", "-")) for name in _as_list(names)]
        for role, names in roles.items()
    }
    column = {role: cells[0] for role, cells in found.items()}
    unused = unused_columns(table, roles)
    table.add(columns_note({role: [c.name for c in own] for role, own in found.items()}, unused))

    first, second = (found[role] for role in ("winner", "loser", "a", "b") if role in found)
    a, b, items = read_sides(table, first, second)
    counts, sizes = _counts(table, found, (first[0], second[0]), settings)
    limits.check_limit("votes", counts.sum(), limits.VOTES, "Analyse a sample of them.")
    if "wins_a" in column:
        _check_idle_rows(table, ~counts.any(axis=1), unused, found.get("ties", []))
    kept = (counts @ np.ones(3) > 0) & ~_no_answers(table, a, b, items)
    itself = (a == b).reshape(len(a), -1).all(axis=1)
    if n_own := counts[kept & itself].sum():
        table.add(Note.DROPPED_ROWS(f"Dropped {counted(n_own, 'contest')} of an item with itself."))
    rows = np.flatnonzero(kept & ~itself)
    time_format = None
    if not len(rows):
        raise InputError(f"{table.source} has no vote between two different items.")
    ordered = "wins_a" not in column and "count" not in column
    if "time" in column:
        times, time_format = read_times(table, column["time"], settings.get("time_format"))
        rows = rows[near_rows(table, column["time"], times, settings.get("far_dates"))[rows]]
        rows = rows[np.argsort(times[rows], kind="stable")]
    a, b, used = renumbered(a[rows], b[rows], items)
    if len(used) < len(items):
        lost = listing(items.difference(used))
        table.add(Note.DROPPED_ITEMS(f"Left with no vote, and dropped: {lost}."))

    details = pd.DataFrame(index=pd.RangeIndex(len(rows)))
    for role in ("rater", "group"):
        if role in column:
            (codes,), labels = read_labels(table, cluster_labels(table, column[role]))
            codes, order = pd.factorize(codes[rows])
            details[role] = pd.Categorical.from_codes(codes, labels[order])
            if role == "group" and len(kinds := named_labels(labels)) <= _FEW_GROUPS:
                table.add(*lookalike_warnings(kinds, "groups"))
    for name, values in sizes.items():
        details[name] = values[rows]
    if "neutral" in column:
        details["neutral"] = read_flags(table, column["neutral"])[rows]
    if "time" in column:
        details["time"] = times[rows]
    covariates = {str(c.name): read_finite(table, c)[rows] for c in found.get("covariates", ())}
    whole = counts.astype(np.int64)
    kept_roles = found.keys() & _OF_FIXTURES
    return {
        "items": used,
        "a": a,
        "b": b,
        "counts": (whole if np.array_equal(whole, counts) else counts).take(rows, axis=0),
        "ordered": ordered,
        "sided": "winner" not in column and ("wins_a" not in column or "wins_b" in column),
        "details": details,
        "covariates": pd.DataFrame(covariates, details.index),
        "findings": (*table.findings, *lookalike_warnings(used, "items")),
        "time_format": time_format,
        "columns": {role: [str(c.name) for c in found[role]] for role in sorted(kept_roles)},
    }


def _as_list(names: Any) -> list[Any]:
    return list(names) if isinstance(names, list | tuple) else [names]


def rater_column(unused: Sequence[Any]) -> Any:
    """The name of the column of raters, such as "judge" or "annotatorId", or None."""
    stems = {
        "".join(x for x in words(name) if x not in _OF_LABELS).removesuffix("id"): name
        for name in reversed(unused)
    }
    return next((stems[word] for word in _RATERS if word in stems), None)


def cluster_labels(table: Table, cells: pd.Series) -> pd.Series:
    """Raters or groups. A long text gets a number, and an empty cell a label of its own."""
    gaps = blank(cells)
    name = str(cells.name)
    codes, labels = pd.factorize(cells.where(~gaps))
    if any(len(str(x)) > _LONGEST_LABEL or "\n" in str(x) for x in labels):
        table.add(Note.CODING(f"The long texts in {name!r} are numbered from 1, in their order."))
        cells = pd.Series(codes + 1, cells.index, name=cells.name)
    if not gaps.any():
        return cells
    table.add(
        Warn.ANONYMOUS(
            f"In {table.source}, {name!r} has empty cells. Each of those "
            f"{counted(gaps.sum(), 'row')} counts as independent of all others, and is not "
            "rated apart."
        )
    )
    own = np.array([f"{_UNNAMED}{i})" for i in np.cumsum(gaps)], object)
    return cells.astype(object).where(~gaps, own)


def named_labels(labels: Iterable[Any]) -> list[Any]:
    """The labels of raters or groups, without those that were made up for empty cells."""
    return [label for label in labels if not str(label).startswith(_UNNAMED)]


def _no_answers(table: Table, a: Ints, b: Ints, items: pd.Index) -> Bools:
    """The rows in which a side only marks that there was no answer."""
    marks = [item for item in items if simplified(item) in NO_CHOICE]
    # A program marks what is missing in one way, so several such labels are meant as names.
    if len(vague := items.intersection(_VAGUE)) == 1:
        first, second = (side == items.get_loc(vague[0]) for side in (a, b))
        alone = [np.sum(first & ~second), np.sum(second & ~first)]
        if not min(alone) and (max(alone) > 2 or (first & second).any()):
            marks.append(vague[0])
        else:
            said = f"{listing(vague)} is rated as an item."
            table.add(Warn.VAGUE_LABEL(f"{said} If it means no answer, remove those rows."))
    if not marks:
        return np.zeros(len(a), bool)
    rows = items.isin(marks)[Lineups.of(a, b).members].any(axis=1)
    said = f"Dropped {counted(rows.sum(), 'row')} with {listing(marks)}, as having no answer."
    table.add(Warn.NO_CHOICE(f"{said} If that is an item, rename it."))
    return np.asarray(rows)


def _check_idle_rows(table: Table, idle: Bools, unused: list[Any], ties: list[pd.Series]) -> None:
    """A pair that is listed with no win may have had ties, in a column that has no usual name."""
    if not idle.any():
        return
    numbers = {name: pd.to_numeric(table.frame[name], errors="coerce") for name in unused}
    names = [
        name
        for name, own in numbers.items()
        if (own[idle] > 0).all() and (own % 1 == 0).all() and not counts_rows(own)
    ]
    said = f"{counted(idle.sum(), 'row')} of {table.source} had no win or tie."
    if names:
        raise Ask.TIE_COUNTS(
            said,
            *(use(f"If {n!r} counts ties", ties=[*(c.name for c in ties), n]) for n in names),
            use("If nothing does", ignore=[*table.ignored, *names]),
        )
    table.add(Note.DROPPED_ROWS(said))


def _complete(table: Table, roles: dict[str, Any], mapped: bool) -> None:
    """Give the roles that the user left open to columns with usual names."""

    def fill(wanted: str, choices: Sequence[str]) -> bool:
        for choice in choices:
            taken = {simplified(name) for names in roles.values() for name in _as_list(names)}
            names = [usual_column(table, [word]) for word in choice.split()]
            teams = [numbered_columns(table, word) for word in choice.split()]
            if wanted in ("winner loser", "a b") and all(teams):
                names = list(teams)
            pairs = {
                role: name
                for role, name in zip(wanted.split(), names, strict=True)
                if role not in roles
            }
            chosen = [name for own in pairs.values() for name in _as_list(own)]
            if all(name is not None and simplified(name) not in taken for name in chosen):
                roles.update(pairs)
                return True
        return False

    columns = list(table.frame.columns)
    if not roles.keys() & _SIDE_ROLES and not table.has_header and len(columns) in (2, 3):
        by_place = ("winner", "loser") if len(columns) == 2 else ("a", "b", "outcome")
        roles.update(zip(by_place, columns, strict=True))
    if not roles.keys() & {"a", "b", *_RESULTS}:
        fill("winner loser", ["winner loser"])
    if not roles.keys() & {"winner", "loser"}:
        fill("a b", SIDES)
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
    if roles.keys() & {*_SIDE_ROLES, *_RESULTS} not in _LAYOUTS:
        raise Ask.LAYOUT(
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
    fill("neutral", NEUTRAL)
    if "rater" not in roles and (name := rater_column(unused_columns(table, roles))) is not None:
        roles["rater"] = name
    if "group" not in roles and fill("group", _QUESTION):
        asked = table.frame[roles["group"]][lambda cells: ~blank(cells)]
        if asked.nunique() < 2 or asked.duplicated().mean() < 0.1:
            del roles["group"]


def _use_further_columns(table: Table, roles: dict[str, Any]) -> None:
    """Give a role to each column that would change the meaning of the others."""
    if "winner" in roles and "ties" not in roles:
        results = [name for name in unused_columns(table, roles) if simplified(name) in _OUTCOME]
        if marking := [name for name in results if tied_rows(table.frame[name]).any()]:
            roles["ties"] = marking
            table.frame = table.frame.assign(**{n: tied_rows(table.frame[n]) for n in marking})
    if not roles.keys() & {"wins_a", "count"}:
        name = count_column(table, unused_columns(table, roles), "count")
        if name is not None:
            roles["count"] = name
    if (
        "time" not in roles
        and (name := date_column(table, unused_columns(table, roles))) is not None
    ):
        roles["time"] = name
    if "winner" in roles and not roles.keys() & {"count", "time"} and _is_tally(table, roles):
        ask_for_counts(
            table, unused_columns(table, roles), "count", "since each pair comes once each way"
        )


def _is_tally(table: Table, roles: Mapping[str, Any]) -> bool:
    """Whether no result comes twice, though nearly every one also comes the other way round."""
    sides = [
        find_column(table, x, role) for role in ("winner", "loser") for x in _as_list(roles[role])
    ]
    if len(sides) > 2 or not pd.api.types.is_scalar(sides[0].iloc[0]):
        return False
    if len(sides[0]) > sides[0].nunique() * sides[1].nunique():
        return False
    pairs = pd.MultiIndex.from_arrays(sides)
    return bool(pairs.is_unique and len(pairs) > 4 and pairs.swaplevel().isin(pairs).mean() > 0.7)


def _drop_non_votes(table: Table, roles: Mapping[str, Any]) -> None:
    """Drop the rows with no answer."""

    def columns(*names: str) -> list[pd.Series]:
        named = (name for role in names if role in roles for name in _as_list(roles[role]))
        return [find_column(table, name, names[0].replace("_", "-")) for name in named]

    sides = columns("winner", "loser", "a", "b")
    counts = columns("wins_a", "wins_b", "ties")
    unanswered = blank(sides[0])
    for cells in sides[1:]:
        unanswered = unanswered & blank(cells) if unanswered.any() else unanswered
    if "wins_a" in roles:
        missing = [c.isna() | c.astype(str).str.casefold().isin(MISSING) for c in counts]
        unanswered = unanswered | np.all(missing, axis=0)
    if unanswered.any() and not unanswered.all():
        table.add(Note.DROPPED_ROWS(f"Dropped {counted(unanswered.sum(), 'row')} with no answer."))
        table.keep(~unanswered)


def _lower_wins(table: Table, names: list[str]) -> Bools:
    """By row, whether the lower score wins.

    The metric is a word in the names of both columns of scores, or stands in a column of its own.
    """
    senses = {sense(name) for name in names}
    if senses <= {"lowest", "highest"} and len(senses) == 1:
        return np.full(len(table.frame), senses == {"lowest"})
    metric = sense(" ".join(set(words(names[0])) & set(words(names[1]))))
    metrics = metric_cells(table)
    by_metric = {} if metrics is None else {name: sense(name) for name in metrics.unique()}
    open_ = [name for name, own in by_metric.items() if own in ("unclear", "unknown")]
    if senses & {"lowest", "unclear"} or metric == "unknown" or open_:
        said = f"In {table.source}, it is not known whether the lower or the higher of"
        raise which_end(f"{said} {listing(open_ or names)} wins.", "wins")
    if metrics is None:
        return np.zeros(len(table.frame), bool)
    return np.asarray(metrics.map(by_metric) == "lowest")


def _margins(table: Table, columns: list[pd.Series], ascending: bool | None) -> Floats:
    """By how much side a won, and NaN where a score is missing."""
    scores = np.array([read_numbers(table, cells) for cells in columns])
    if ascending is None:
        lower = _lower_wins(table, [str(cells.name) for cells in columns])
    else:
        lower = np.full(len(table.frame), check_flag("ascending", ascending))
    if lower.all() and has_far_zeros(scores.ravel(), np.tile(np.arange(len(lower)), 2)):
        side, row = np.argwhere(scores == 0)[0]
        raise InputError(
            f"{table.place(columns[side], row)}: a 0 lies far below the other scores, and would "
            "win. If it marks no result, empty such cells, or name the winners with --outcome."
        )
    if lower.all():
        end = "lower"
    elif lower.any():
        end = "better"
    else:
        end = "higher"
    table.add(Note.DIRECTION(f"The side with the {end} score wins."))
    first, second = np.where(lower, -scores, scores)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(first == second, 0, first - second))


def _counts(
    table: Table,
    found: dict[str, list[pd.Series]],
    sides: tuple[pd.Series, pd.Series],
    settings: Mapping[str, Any],
) -> tuple[Floats, dict[str, Floats]]:
    """By row, the wins, losses and ties; and by name, any grade, share or margin of side a."""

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
        return np.column_stack([total_of(role) for role in ("wins_a", "wins_b", "ties")]), {}
    sizes = {}
    if "grade" in found:
        sizes["grade"] = read_grades(table, found["grade"][0], sides[0].name)
        score = (np.sign(sizes["grade"]) + 1) / 2
        if missing := np.isnan(score).sum():
            table.add(Note.DROPPED_ROWS(f"Dropped {counted(missing, 'row')} with no grade."))
    elif "outcome" in found:
        spelling = settings.get("outcomes"), settings.get("outcome_is")
        score = read_outcomes(table, found["outcome"][0], sides, *spelling)
        if dropped := int(np.sum(score < 0)):
            table.add(Note.DROPPED_ROWS(f"Dropped {counted(dropped, 'row')} for the outcome."))
        if (2 * score != np.round(2 * score)).any():
            sizes["share"] = score
            score = np.where(score < 0, score, (np.sign(score - 0.5) + 1) / 2)
    elif "score_a" in found:
        scores = found["score_a"] + found["score_b"]
        sizes["margin"] = _margins(table, scores, settings.get("ascending"))
        score = (np.sign(sizes["margin"]) + 1) / 2
        if missing := np.isnan(score).sum():
            count = counted(missing, "contest")
            table.add(Note.DROPPED_ROWS(f"Dropped {count} with a missing score."))
    else:
        score = np.ones(len(table.frame))
        for cells in found.get("ties", ()):
            score[read_flags(table, cells)] = 0.5
    counts = np.column_stack([score == each for each in (1, 0, 0.5)]).astype(float)
    return counts * total_of("count")[:, None] if "count" in found else counts, sizes
