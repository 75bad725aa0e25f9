"""Every guess of a reader that can change an answer, with what the reader says when in doubt.

A reader checks each against the file's own evidence. Where that does not settle it, the reader
stops and asks, or warns if its first reading may well be right.
"""

from enum import Enum
from typing import TYPE_CHECKING, Any

from rankdepth.errors import InputError

if TYPE_CHECKING:
    from rankdepth.data.files.tables import Table


def _asks(text: str) -> tuple[bool, str]:
    return True, text


def _warns(text: str) -> tuple[bool, str]:
    return False, text


class Guess(Enum):
    """Whether a doubt stops the reader, and its message. `file` is the table's source."""

    # A role that is taken from a heading, or from a row's place.
    COUNT_OR_ROW = _asks(
        "In {file}, {name!r} may count votes, or only number the rows. Use --count {name}, or "
        "--ignore {name}."
    )
    COUNT = _warns(
        "In {file}, {name!r} is read as a count of votes, though {why}. Confirm that with "
        "--count {name}, or count each row once with --ignore {name}."
    )
    ITEM_OR_ROW = _asks(
        "In {file}, {name!r} numbers the rows, and {other!r} has a name for each. Say which "
        "holds the items: --item {other}, or --item {name}."
    )
    ITEM_OR_INDEX = _warns(
        "In {file}, the items are read from the first column, which may only be an index. If "
        "they are in {name!r}, use --item {name}."
    )
    ITEM_OR_LIST = _asks(
        "In {file}, only {name!r} holds whole numbers, each once. If they name the items, use "
        "--item {name}. If it is a list, use --lists {lists}."
    )
    NAME_OR_SCORE = _asks(
        "Each line ends in a number that is the same in every file. If it is part of the item's "
        "name, use --sep none. If it is a score, use --sep space."
    )
    ORDERS_OR_SCORES = _asks(
        "The columns of {file} hold whole numbers. Use --layout orders if they are item numbers, "
        "best first, or --layout scores if each row is an item with its scores or ranks."
    )
    HEADER = _warns(
        "The first row of {file} counts from 0, as pandas' headings do, and is read as data. "
        "Settle it with --header or --no-header."
    )
    SCORE = _warns(
        "In {file}, the scores are read from {name!r}, and {other!r} may be meant. Name the "
        "column with --score."
    )
    ROWS = _asks(
        "{file} has the rows {rows} and the columns {columns}. Say what the rows are: --rows "
        "datasets, or --rows models."
    )
    SIZES = _asks(
        "In {file}, {names} hold large whole numbers, unlike the other scores. Pass over each "
        "column that is no dataset with --ignore COL, or keep all with --rows models."
    )
    OTHER_SCALE = _warns(
        "{names} of {file} is on another scale than the rest, and counts as a dataset. If it is "
        "none, use --ignore."
    )
    NO_DATASETS = _warns("Left out of {file}, since they are not named like {role}s: {names}.")
    COMPANIONS = _warns(
        "Left out of {file}, as the errors or sizes of other scores: {names}. If they are "
        "{role}s, rename them."
    )
    GAPS = _warns(
        "In {file}, {name!r} has empty cells, and is not used as the {role}. If votes that share "
        "one are alike, the intervals are too narrow. Fill those cells, or remove their rows."
    )
    TOTAL = _warns("{names} in {file} is read as {role}.")
    # A direction.
    HIGHEST_BEST = _warns(
        "The column {name!r} of {file} {why}, but its highest value is read as best. If the "
        "lowest is best, use --ascending (ascending=True)."
    )
    LOWEST_BEST = _warns(
        "The column {name!r} of {file} {why}, but its lowest value is read as best. If the "
        "highest is best, leave out --ascending (ascending=True)."
    )
    RANKS = _warns(
        "The column {name!r} of {file} has fractions or negative values, which ranks do not. Its "
        "{end} is read as best. Settle it with --score {name}, and --ascending if the lowest is "
        "best."
    )
    HIGHER_BETTER = _warns(
        "{why}, but higher scores are read as better. If lower is better, use --lower-is-better "
        "(lower_is_better=)."
    )
    HIGHER_WINS = _warns(
        "In {file}, the higher of {names} wins, though they look like times or errors. If the "
        "lower wins, swap --score-a and --score-b."
    )
    # A code whose meaning depends on its neighbours.
    NAME_OR_SIDE = _asks(
        "{place}: {text!r} may be the winner's name, or its side. Settle it with --outcome-is "
        "name or --outcome-is side."
    )
    ONE_WINS = _warns("{meaning} If 0 does, use --outcomes 0=a --outcomes 1=b.")
    NO_ANSWER = _warns("{names} is rated as an item. If it means no answer, remove those rows.")
    NO_CHOICE = _warns("In {file}, {names} is read as no choice. If it is an item, rename it.")
    PADDING = _warns("{names} is read as an item. If it pads short ballots, empty it.")
    BLANK_PLACE = _warns(
        "In {file}, an item with an empty place is taken as not on offer. If it was on offer and "
        "not ranked, use --top-k (top_k=True). Otherwise use --no-top-k (top_k=False)."
    )
    PLACE_ZERO = _asks(
        "In {file}, ballots have one place of 0 each. That may be the first place, or an item "
        "that was not ranked. Number the places from 1, and leave such an item empty."
    )
    WITHIN_RATER = _asks(
        "In {file}, a ballot has an item twice, and never with the same {name!r}. If ballots are "
        "numbered within each {name!r}, use --rater {name}."
    )
    P_OR_LOG = _asks(
        "{place} is not from 0 to 1. With --sign, --score names a column of p-values. If it "
        "holds −log10 p, put 'log' in its heading."
    )
    NO_P = _warns("In {file}, {count} with a {score} of −1, which means none, had no rank.")
    # A date.
    FAR_DATE = _warns(
        "{place}: {when} lies far from nearly all other votes, and would decide any ratings that "
        "change over time. Correct it, or remove that row."
    )
    MIXED_DATES = _warns(
        "In {file}, only some dates in {name!r} have the form {form}. A spreadsheet that "
        "converted the others may have swapped their days and months."
    )

    def doubt(self, table: "Table", **words: Any) -> None:
        """Stop, or add a warning to the table."""
        asks, text = self.value
        message = text.format(file=table.source, **words)
        if asks:
            raise InputError(message)
        if message not in table.warnings:
            table.warnings.append(message)
