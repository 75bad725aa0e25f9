"""Arena-Hard's judgment files, in which each question holds two games against a baseline."""

import re
from collections.abc import Mapping
from typing import Any

from rankdepth.errors import InputError, counted, listing
from rankdepth.findings import Finding, Note

_LABEL = re.compile(r"\[*\s*([AB])\s*(>>|>|=|<|<<)\s*(?!\1)[AB]\s*\]*", re.I)
_LEAD = {">>": 2.0, ">": 1.0, "=": 0.0, "<": -1.0, "<<": -2.0}
#: The column of the judged model's share of a game: 1, a half or 0.
WIN_RATE = "win_rate"


def label_grade(label: Any) -> float | None:
    """From 2 for A>>B to −2 for B>>A, and None for anything else."""
    match = _LABEL.fullmatch(str(label).strip())
    if match is None:
        return None
    lead = _LEAD[match[2]]
    # Subtracting keeps a tie at 0, where negating would give −0.
    return lead if match[1] in "Aa" else 0.0 - lead


def holds_games(records: Mapping[Any, Mapping[str, Any]]) -> bool:
    """Whether the records are each one model's games on one question."""
    with_games = any(isinstance(each.get("games"), list) for each in records.values())
    return with_games and all("model" in each for each in records.values())


def as_games(records: Mapping[Any, Mapping[str, Any]]) -> tuple[dict[str, Any], list[Finding]]:
    """A flat record for each game. The baseline is side A in the first, and B in the second."""
    games = {}
    dropped = list[Any]()
    for line, record in records.items():
        own = record["games"] if isinstance(record.get("games"), list) else []
        labels = [each.get("score") if isinstance(each, dict) else None for each in own]
        grades = [grade for grade in map(label_grade, labels) if grade is not None]
        # One game alone would carry the judge's liking for one side.
        if len(grades) != 2 or len(labels) != 2:
            dropped.append(record["model"])
            continue
        common = {name: record[name] for name in ("model", "judge", "category") if name in record}
        common["question_id"] = record.get("uid", record.get("question_id", ""))
        sides = [record.get("baseline", "baseline"), record["model"]]
        for game, (label, lead) in enumerate(zip(labels, (-grades[0], grades[1]), strict=True)):
            games[f"{line} (game {game + 1})"] = common | {
                "baseline": sides[0], "game": str(game + 1), "verdict": label,
                "model_a": sides[game], "model_b": sides[1 - game],
                WIN_RATE: _share_of_game(lead),
            }  # fmt: skip
    if not games:
        raise InputError("no question has two games with a verdict such as A>B")
    said = (
        "Arena-Hard's judgments, with a row for each game against the baseline. Its own win rate "
        "counts a '>>' as three wins. Here that is one win, or for ratings a grade of its own."
    )
    findings = [Note.CODING(said)]
    if dropped:
        which = f"{counted(len(dropped), 'judgment')} of {listing(dict.fromkeys(dropped))}"
        findings.append(Note.DROPPED_ROWS(f"Dropped {which} without a verdict in both games."))
    return games, findings


def _share_of_game(lead: float) -> str:
    if lead == 0:
        return "0.5"
    return "1" if lead > 0 else "0"
