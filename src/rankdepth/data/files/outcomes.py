"""Read who won, however it is spelled, and by what grade: a label, or a scale such as −3 to 3."""

import re
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.files.cells import blank, is_numeric, read_numbers
from rankdepth.data.files.judgments import label_grade
from rankdepth.data.files.layout import simplified
from rankdepth.data.files.metrics import words as words_of
from rankdepth.data.files.tables import Table
from rankdepth.data.labels import whole_as_int
from rankdepth.errors import InputError, check_choice, listing
from rankdepth.findings import Ask, Note, use

#: The first side's score for each meaning that an outcome can be given.
MEANINGS = {"a": 1.0, "b": 0.0, "tie": 0.5, "drop": -1.0}

_SPELLINGS = {
    1.0: "a left first home model_a item_a white win won 1-0 1:0",
    0.0: "b right second away model_b item_b black loss lose lost 0-1 0:1",
    0.5: "tie tied draw drawn equal same tie(bothbad) both_bad both_good 1/2 ½ 1/2-1/2 ½-½",
}
_PLACES = (("home|host", "away|visit|guest"), ("left", "right"), ("white", "black"))
#: Headings under which a 1 can only be side a's score.
_SCORE_OF_A = re.compile(r"outcome|result|score|y|\d+|won|wins?")
_OF_WINNING = frozenset({"won", "win", "wins", "winner", "better", "preferred", "chosen", "chose"})
_OF_LOSING = frozenset({"lose", "loses", "loss", "lost", "worse"})
_SIDE_WORDS = ("a 1 first left home white", "b 2 second right away black")
_FLAGS = {"true": True, "t": True, "yes": True, "y": True, "1": True, "1.0": True}
_FLAGS |= {"false": False, "f": False, "no": False, "n": False, "0": False, "0.0": False}

#: A finer scale is rounded to so many steps on each side of 0.
_MOST_A_SIDE = 10
_REMEDY = "Correct it, or leave the cell empty to drop the vote."


def read_outcomes(
    table: Table,
    cells: pd.Series,
    sides: tuple[pd.Series, pd.Series],
    mapped: Mapping[Any, str] | None,
    outcome_is: str | None,
) -> Floats:
    """The first side's score in each contest, from 0 to 1, or −1 for one to drop."""
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    for meaning in (mapped or {}).values():
        check_choice("Each value of outcomes", meaning, MEANINGS)
    own = {_key(spelling): MEANINGS[meaning] for spelling, meaning in (mapped or {}).items()}
    if outcome_is != "name" and (shares := _shares(table, cells, sides, own)) is not None:
        return shares
    words = {_key(word): score for score, line in _SPELLINGS.items() for word in line.split()}
    keys = set(map(_key, values))
    words |= {
        _key(side.name): score
        for side, score in zip(sides, (1.0, 0.0), strict=True)
        if not _key(side.name).isdigit()
    }
    words |= _by_place([str(side.name).casefold() for side in sides], keys)
    numbers = {"1": 1.0, "0.5": 0.5, "0": 0.0, "true": 1.0, "false": 0.0}
    # Beside a 2 or a −1, a 0 may well mean a tie. So then no number has a meaning of its own.
    whose = _side_named(cells, sides)
    if all(key in numbers for key in keys if key.lstrip("-").isdigit()):
        words |= {key: 1 - score if whose == 1 else score for key, score in numbers.items()}
    spelled = np.array([(words | own).get(_key(value), np.nan) for value in values])[codes]
    meant = {key: (words | own).get(key) for key in sorted(keys)}
    decided = [score for score in meant.values() if score in (0, 1)]
    if own.keys() & keys and keys - own.keys() and len(decided) > 1 and len(set(decided)) == 1:
        names = {score: name for name, score in MEANINGS.items()}
        meanings = ", ".join(f"{key}={names[x]}" for key, x in meant.items() if x is not None)
        raise InputError(
            f"One side would win every vote, with the outcomes {meanings}. Map each spelling with "
            "--outcomes SPELLING=a|b|tie|drop."
        )

    spellings = _as_text(values)
    first, second = (_is_named(codes, spellings, side) for side in sides)
    named = np.where(
        first, 1.0, np.where(second, 0.0, np.where(np.isin(spelled, (0.5, -1)), spelled, np.nan))
    )
    if outcome_is is not None:
        check_choice("outcome_is", outcome_is, ("name", "side"))
        scores = named if outcome_is == "name" else spelled
    elif np.isnan(named).any() != np.isnan(spelled).any():
        scores = spelled if np.isnan(named).any() else named
    else:
        scores = np.where(np.isnan(named), spelled, named)
        clash = (scores != spelled) & ~np.isnan(spelled) & ~(first & second)
        if clash.any() and not np.isnan(scores).any():
            row = int(clash.argmax())
            raise Ask.OUTCOME_CODES(
                f"{table.place(cells, row)}: {spellings[codes[row]]!r} may be the winner's name, "
                "or its side.",
                use("If it is the name", outcome_is="name"),
                use("If it is the side", outcome_is="side"),
            )
    if (unknown := np.isnan(scores)).any():
        steps = pd.to_numeric(pd.Series(values), errors="coerce")
        signed = steps.min() < 0 < steps.max()
        raise InputError(
            f"Unknown outcome {listing(spellings[pd.unique(codes[unknown])])}, first in "
            f"{table.place(cells, int(unknown.argmax()))}. An outcome is the winner's name, "
            "left/right/tie, a/b/tie, 1/0.5/0, or a share from 0 to 1. Map others with --outcomes "
            'SPELLING=a|b|tie|drop (outcomes={"spelling": "a"}).'
            + (" For a signed scale, use --grade." if signed else "")
            + (" Divide percentages by 100." if steps.between(2, 100).sum() > 10 else "")
        )
    if keys <= numbers.keys() - own.keys() and np.array_equal(scores, spelled):
        one, other = (str(side.name) for side in sides)
        clear = whose is not None or _SCORE_OF_A.fullmatch(simplified(cells.name))
        if keys <= {"0", "1"} and not clear:
            raise Ask.OUTCOME_CODES(
                f"In {table.source}, {str(cells.name)!r} holds 0 and 1, which may be the place of "
                "the side that was chosen, or the first side's score.",
                use(f"If 0 means that {one!r} won", outcomes={"0": "a", "1": "b"}),
                use("If 1 does", outcomes={"1": "a", "0": "b"}),
            )
        winner = other if whose == 1 else one
        table.add(Note.CODING(f"An outcome of 1 or true means that {winner!r} won."))
    return np.asarray(scores)


def _shares(
    table: Table, cells: pd.Series, sides: tuple[pd.Series, pd.Series], own: Mapping[str, float]
) -> Floats | None:
    """Side a's share of each win, if the column holds shares: from 0 to 1, or from 1 to 2."""
    if not is_numeric(cells):
        return None
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    # A mapping of the scale's ends says whose the shares are.
    others = {key: x for key, x in own.items() if key not in ("0", "1", "2") or x not in (0, 1)}
    mapped = np.array([others.get(_key(x), np.nan) for x in values] if others else np.nan)
    mapped = np.broadcast_to(mapped, len(values))[codes]
    numbers = pd.to_numeric(pd.Series(values).astype(str).str.replace(",", "."), errors="coerce")
    numbers = numbers.to_numpy(float)[codes][np.isnan(mapped)]
    low = float(np.nanmax(numbers, initial=0) > 1 and np.nanmedian(numbers) >= 1)
    between = (low < numbers) & (numbers < low + 1) & (numbers != 0.5)
    if not between.any():
        return None
    given = cells[np.isnan(mapped)]
    shares = read_numbers(table, given) - low
    if (odd := ~((shares >= 0) & (shares <= 1))).any():
        row = int(odd.argmax())
        raise InputError(
            f"{table.place(given, row)}: {listing([given.iloc[row]])} is no share from {low:g} to "
            f"{low + 1:g}, as the others are. Correct it, or leave such rows out with --outcomes "
            f"{_key(given.iloc[row])}=drop."
        )
    top, bottom = (own.get(f"{end:g}") for end in (low + 1, low))
    if top in (0, 1) or bottom in (0, 1):
        whose = int(top == 0 or bottom == 1)
    else:
        whose = 1 if low else _whose_shares(table, cells, sides)
    table.add(
        Note.DIRECTION(
            f"An outcome is a share of a win, and {low + 1:g} is a whole one for the item in the "
            f"column {str(sides[whose].name)!r}."
        )
    )
    mapped[np.isnan(mapped)] = 1 - shares if whose else shares
    return mapped


def tied_rows(cells: pd.Series) -> Bools:
    """Which cells spell a tie."""
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    ties = {*map(_key, _SPELLINGS[0.5].split()), "0.5"}
    return np.array([_key(value) in ties for value in values], bool)[codes]


def _side_named(cells: pd.Series, sides: tuple[pd.Series, pd.Series]) -> int | None:
    """0 or 1 for the side whose win a column such as "b_won" marks, or None if it names neither."""
    own = set(words_of(cells.name))
    named = _sides_in(own, sides)
    return named[0] if own & _OF_WINNING and len(named) == 1 else None


def _whose_shares(table: Table, cells: pd.Series, sides: tuple[pd.Series, pd.Series]) -> int:
    """Shares are side a's, unless their column names only side b."""
    own = set(words_of(re.sub(r"^p(?:rob)?([ab])$", r"p \1", str(cells.name), flags=re.I)))
    named = _sides_in(own, sides)
    if len(named) > 1 or own & _OF_LOSING:
        raise Ask.OUTCOME_CODES(
            f"In {table.source}, {str(cells.name)!r} holds shares, and may be either side's.",
            use(f"If 1 means that {str(sides[0].name)!r} won", outcomes={"1": "a"}),
            use(f"If it means that {str(sides[1].name)!r} did", outcomes={"1": "b"}),
        )
    return named[0] if named else 0


def _sides_in(own: Set[str], sides: tuple[pd.Series, pd.Series]) -> list[int]:
    """The sides that these words name: by their columns, or else by a word such as "b"."""
    names = [set(words_of(side.name)) for side in sides]
    by_column = [i for i in range(2) if own & names[i] - names[1 - i]]
    return by_column or [i for i, each in enumerate(_SIDE_WORDS) if own & set(each.split())]


def _by_place(names: list[str], keys: set[str]) -> dict[str, float]:
    """The words whose side the columns' names tell. Beside home and away, "A" is away."""
    words: dict[str, float] = {}
    for first, second in _PLACES:
        # Side a may be the column that is named for the second.
        has = [[bool(re.search(word, name)) for name in names] for word in (first, second)]
        lead = int(has[0][0]) + has[1][1] - has[0][1] - has[1][0]
        one, other = (word.partition("|")[0] for word in (first, second))
        words |= {one: float(lead >= 0), other: float(lead < 0)}
        if one == "home" and ("h" in keys or (lead and "b" not in keys)):
            words |= {"h": words[one], "d": 0.5, "a": words[other]}
    return words


def read_flags(table: Table, cells: pd.Series) -> Bools:
    """Read a column of yes and no."""
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    flags = [_FLAGS.get(str(value).casefold()) for value in values]
    if None in flags:
        place = table.place(cells, int((codes == flags.index(None)).argmax()))
        raise InputError(
            f"{place}: {listing([values[flags.index(None)]])} is neither true nor false."
        )
    return np.array(flags, bool)[codes]


def _key(spelling: Any) -> str:
    if pd.isna(spelling):
        return ""
    try:
        return f"{float(str(spelling).replace(',', '.')):g}"
    except ValueError:
        text = str(spelling).strip()
        return text if text[:1].isdigit() else simplified(text)


def _as_text(values: Any) -> pd.Index:
    return pd.Index([str(whole_as_int(value)) for value in values], dtype=object)


def _is_named(codes: Ints, spellings: pd.Index, side: pd.Series) -> Bools:
    """By row, whether the outcome, which is one of the `spellings`, is this side's name."""
    if not pd.api.types.is_scalar(side.iloc[0]):
        return np.zeros(len(side), bool)
    own, names = pd.factorize(side, use_na_sentinel=False)
    numbers = spellings.append(_as_text(names)).factorize()[0]
    return np.asarray(numbers[codes] == numbers[len(spellings) + own])


def holds_labels(cells: pd.Series) -> bool:
    """Whether most of a column's cells are labels such as A>>B."""
    some = cells.iloc[:200]
    found = [label_grade(cell) is not None for cell in some[~blank(some)]]
    return sum(found) > len(found) / 2


def read_grades(table: Table, cells: pd.Series, side_a: Any) -> Floats:
    """Each row's grade, above 0 where it favours side a. NaN where there is none."""
    side = f"the item in the column {str(side_a)!r}"
    if holds_labels(cells):
        return _from_labels(table, cells)
    try:
        grades = read_numbers(table, cells) + 0.0
    except InputError as error:
        if pd.to_numeric(given := cells[~blank(cells)], errors="coerce").isna().all():
            raise InputError(
                f"{error} The column holds words: {listing(given.unique(), 9)}. Recode them as "
                f"numbers, above 0 for {side} and below 0 for the other side."
            ) from None
        raise InputError(f"{error} A grade is a signed number, or like A>>B. {_REMEDY}") from None
    _check_signed(table, cells, grades, side)
    sizes, counts = np.unique(np.abs(grades[np.abs(grades) > 0]), return_counts=True)
    one_sided = ~(np.isin(sizes, grades) & np.isin(-sizes, grades))
    if (
        odd := np.isin(np.abs(grades), _off_scale(sizes, counts, one_sided)) | np.isinf(grades)
    ).any():
        row = int(odd.argmax())
        raise InputError(
            f"{table.place(cells, row)}: the grade {grades[row]:g} is off the scale of the others. "
            f"{_REMEDY}"
        )
    if len(sizes) > _MOST_A_SIDE:
        step = sizes[-1] / _MOST_A_SIDE
        grades = np.sign(grades) * np.ceil(np.round(np.abs(grades) / step, 9)) * step + 0.0
        table.add(Note.CODING(f"The grades were rounded away from 0, to steps of {step:g}."))
    table.add(Note.DIRECTION(f"A grade above 0 counts in favour of {side}."))
    return grades


def _check_signed(table: Table, cells: pd.Series, grades: Floats, side: str) -> None:
    """Refuse a scale whose middle is not 0."""
    where = f"{table.source}, column {str(cells.name)!r}"
    below = grades[grades < 0]
    middle = (
        f"Subtract the middle of the scale, so that 0 is a tie. If high grades favour {side}, that "
        "is all. If low ones do, also change every sign."
    )
    highest = np.nanmax(grades, initial=0)
    levels = len(np.unique(grades[grades >= 0]))
    if not len(below) and highest > 1:
        raise InputError(f"No grade in {where}, is below 0. {middle}")
    if not len(below) and levels > 2:
        raise InputError(f"The grades in {where}, lie from 0 to 1. For shares, use --outcome.")
    rare = len(np.unique(below)) == 1 and len(below) < 0.02 * len(grades)
    if rare and levels > 3 and not (grades == 0).any():
        raise InputError(
            f"In {where}, the only grade of 0 or less is a rare {below[0]:g}, which looks like "
            f"a code for no answer. Leave those cells empty. {middle}"
        )


def _off_scale(sizes: Floats, counts: Ints, one_sided: Bools) -> Floats:
    """The sizes that are a code for "no answer", such as 99, or a slip of the hand."""
    steps = np.diff(sizes, prepend=0)
    if len(sizes) > 2 * _MOST_A_SIDE:
        # A slider has no even steps, so a code shows only as a leap past most of the rest.
        late = np.cumsum(counts) - counts > 0.8 * counts.sum()
        return sizes[(sizes > 2.5 * (sizes - steps)) & late & one_sided]
    usual = sizes[counts.argmax()] if len(sizes) else 0
    far = (steps > 2.5 * np.minimum.accumulate(steps)) & (sizes > 2.5 * usual) & one_sided
    between = (sizes % 1 > 0) & (counts[sizes % 1 > 0].sum() < 0.02 * counts.sum())
    return sizes[far | between]


def _from_labels(table: Table, cells: pd.Series) -> Floats:
    codes, values = pd.factorize(cells.where(~blank(cells)))
    grades = np.full(len(values) + 1, np.nan)
    for i, value in enumerate(values):
        if (grade := label_grade(value)) is None:
            raise InputError(
                f"{table.place(cells, int((codes == i).argmax()))}: {listing([value])} is none of "
                f"A>>B, A>B, A=B, B>A and B>>A. {_REMEDY}"
            )
        grades[i] = grade
    return grades[codes]
