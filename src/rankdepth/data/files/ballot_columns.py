"""Turn a table's columns, or a PrefLib file, into the entries of ballots."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import lgamma
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from rankdepth import limits
from rankdepth.data.files.ballot_places import (
    OFFERED,
    WORST,
    are_places,
    ask_if_unlisted_matter,
    read_places,
    without_codes,
)
from rankdepth.data.files.cells import (
    blank,
    columns_note,
    find_column,
    is_numeric,
    metric_of,
    read_finite,
    read_finite_or_missing,
    read_labels,
    read_numbers,
    unused_columns,
    usual_column,
)
from rankdepth.data.files.dates import date_column, read_times
from rankdepth.data.files.layout import MISSING, NO_CHOICE, simplified
from rankdepth.data.files.metrics import sense, words
from rankdepth.data.files.outcomes import read_flags
from rankdepth.data.files.summaries import is_total
from rankdepth.data.files.tables import Table, refuse_options
from rankdepth.data.files.vote_columns import cluster_labels, rater_column
from rankdepth.data.files.weights import ask_for_counts, count_column
from rankdepth.data.labels import lookalike_warnings, sorted_labels
from rankdepth.errors import InputError, as_list, check_choice, check_options, counted, listing
from rankdepth.findings import Ask, Note, Remedy, Warn, use


class BallotColumns(TypedDict, total=False):
    """Which column holds what."""

    #: A long table has a row for each ballot and item.
    ballot: str | None
    item: str | None
    #: A place, a time or points. Equal ones are a tie, and an item with none ranks below the rest.
    place: str | None
    #: Whether the lowest of those numbers wins.
    ascending: bool | None
    #: "first" or "unranked", for a place of 0.
    zero: str | None
    #: In place of `place`: true for the item that was chosen, and for the one called worst. Or
    #: `best` alone holds +1, 0 and −1.
    best: str | None
    worst: str | None
    #: A wide table has a row for each ballot, and columns of its first, second, … item.
    places: Sequence[str] | None
    #: Or it has a column for each item, which holds that item's place.
    items: Sequence[str] | None
    #: "items" if it has a row for each item, and a column of places for each ballot.
    rows: str | None
    #: Whether an item that a ballot leaves out was on offer too, and ranks below the rest.
    top_k: bool | None
    weight: str | None
    rater: str | None
    group: str | None


_PLACE = ("place", "rank", "position")
USUAL_NAMES = ["ballot", "item", "best", "worst", *_PLACE]
#: A long table of these lists all who took part. One of people's ballots may list only their top.
_CONTESTS = {"race", "match", "game", "heat", "event", "contest", "round", "tournament", "set"}
_ORDINAL = re.compile(r"^(\d+)(st|nd|rd|th)( (choice|place|preference))?$", re.I)
_SETTINGS = ("top_k", "ascending", "zero", "rows")


def holds_ballots(table: Table) -> bool:
    """Whether a table has places or best choices, and so no pairwise votes."""
    named = usual_column(table, (*_PLACE, "best")) is not None
    return named or _has_ballot_in_each_column(table) or bool(_wide_layouts(table))


def read_entries(table: Table, given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Ballots`, from a table and the `BallotColumns` that the user gave."""
    check_options(given, BallotColumns)
    roles = {role: name for role, name in given.items() if as_list(name) and role not in _SETTINGS}
    if given.get("rows") is not None:
        check_choice("rows", given["rows"], ("items",))
        refuse_options(roles, "A column for each ballot", sorted(roles.keys() - {"item"}))
    if given.get("rows") or (roles.keys() <= {"item"} and _has_ballot_in_each_column(table)):
        roles = {"items": _transposed(table, roles.get("item"))}
    wide = roles.keys() & {"places", "items"}
    if wide and (len(wide) > 1 or roles.keys() & {"ballot", "item", "place", "best", "worst"}):
        raise InputError("Name the columns of one layout: --places, --items, or a long table's.")
    read = _wide if wide else _long
    entries, ballots, items = read(table, roles, given)
    if not roles.keys() & {"place", "items"}:
        refuse_options(given, "A table with no numbers for places", ("ascending", "zero"))
    _use_further_columns(table, roles, entries, bool(wide))
    details = _by_ballot(table, roles, entries, ballots)
    table.add(columns_note(roles, unused_columns(table, roles)))
    _refuse_repeats(entries, ballots, items)
    entries = entries[["ballot", "item", "place"]]
    chosen = (entries["place"] >= OFFERED).any()
    whole_fields = not wide and not table.tops and set(words(roles["ballot"])) & _CONTESTS
    if given.get("top_k") is None and not whole_fields and not chosen:
        ask_if_unlisted_matter(table, entries, details["weight"].to_numpy(), "items" in roles)
    if given.get("top_k"):
        limits.check_limit("entries", len(ballots) * len(items), limits.VOTES, "Use fewer.")
        every = pd.MultiIndex.from_product(map(range, (len(ballots), len(items))))
        whole = entries.set_index(["ballot", "item"]).reindex(every, fill_value=OFFERED)
        entries = whole.rename_axis(["ballot", "item"]).reset_index()
    ballot, item, place = (entries[name].to_numpy() for name in ("ballot", "item", "place"))
    # The last place follows from the others, whether one item has it or several share it.
    last = entries.groupby("ballot")["place"].transform("max").to_numpy()
    told = (place < OFFERED) & (place < last)
    size, ranked, worst = (
        np.bincount(ballot, each, len(ballots)).astype(np.int64)
        for each in (None, told, place == WORST)
    )
    useful = (size > 1) & (ranked + worst > 0) & (details["weight"].to_numpy() > 0)
    if not useful.any():
        raise InputError(f"{table.source} has no ballot that sets one item above another.")
    if not useful.all():
        dropped = (
            f"Dropped {counted((~useful).sum(), 'ballot')} with one item, no choice or no weight"
        )
        table.add(Warn.EMPTY_BALLOTS(f"{dropped}: {listing(ballots[~useful])}."))
    if size.min() < len(items):
        said = "An item that a ballot leaves out was not on offer."
        table.add(Note.LEFT_OUT(said, use("If it was", top_k=True)))
    order = np.lexsort((item, place, ballot))
    order = order[useful[ballot[order]]]
    tied = told[order] & np.append(
        False, (np.diff(ballot[order]) == 0) & (np.diff(place[order]) == 0)
    )
    if tied.any():
        table.add(Note.TIES("Items that share a place are tied: their order was not told."))
    (item,), items = sorted_labels([item[order]], items)
    details = details[useful].reset_index(drop=True)
    return {
        "items": items,
        "item": item,
        "size": size[useful],
        "n_ranked": ranked[useful],
        "has_worst": ((worst > 0) & (ranked < size - 1))[useful],
        "weight": details.pop("weight").to_numpy(float),
        "details": details,
        "tied": tied if tied.any() else None,
        "findings": (*table.findings, *lookalike_warnings(items, "items")),
    }


def _use_further_columns(
    table: Table, roles: dict[str, Any], entries: pd.DataFrame, wide: bool
) -> None:
    """Give a role to each column that would change the meaning of the ballots."""
    rows, ballot = entries["row"].to_numpy(), entries["ballot"].to_numpy()
    of_ballots = [
        name
        for name in unused_columns(table, roles)
        if wide or table.frame[name].iloc[rows].groupby(ballot).nunique().max() == 1
    ]
    rater = rater_column(of_ballots)
    if "rater" not in roles and rater is not None:
        roles["rater"] = rater
    if "weight" not in roles:
        if (name := count_column(table, of_ballots, "weight", per_row=wide)) is not None:
            roles["weight"] = name
        elif wide:
            _ask_if_tallied(table, entries, unused_columns(table, roles))
    # The dates only serve a check, for which no question about them is worth asking.
    with suppress(InputError):
        if (name := date_column(table, of_ballots)) is not None:
            read_times(table, table.frame[name], None)
            roles["time"] = name


def _ask_if_tallied(table: Table, entries: pd.DataFrame, unused: list[Any]) -> None:
    """Single ballots on so few items would repeat each other. Rows that do not are a tally."""
    orders = entries.sort_values(["place", "item"]).groupby("ballot")["item"].agg(tuple)
    # A tally may be made for each of a few districts.
    labels = (table.frame[n] for n in unused if not is_numeric(table.frame[n]))
    parts = [c.to_numpy()[orders.index] for c in labels if c.nunique() <= len(c) / 3]
    by_part = orders.groupby(parts or [np.zeros(len(orders))], dropna=False)
    repeated = (by_part.nunique() < by_part.size()).any()
    log_pairs = np.log((by_part.size() ** 2).sum() / 2)
    n = entries["item"].nunique()
    if not repeated and log_pairs >= lgamma(n + 1) and len(orders) >= 4:
        ask_for_counts(table, unused, "weight", "since no order comes twice")


def _number_columns(table: Table) -> pd.DataFrame:
    columns = {name: cells for name, cells in table.frame.items() if is_numeric(cells)}
    return pd.DataFrame({n: pd.to_numeric(x, errors="coerce") for n, x in columns.items()})


def _rows_are_places(numbers: pd.DataFrame) -> bool:
    values = numbers.to_numpy(float).ravel()
    n, width = numbers.shape
    distinct = width > 2 and (numbers.nunique(axis=1) > numbers.count(axis=1) / 2).mean() > 0.8
    return bool(distinct) and are_places(values, np.repeat(np.arange(n), width), width // 2 + 1)


def _has_ballot_in_each_column(table: Table) -> bool:
    numbers = _number_columns(table)
    names = [cells for name, cells in table.frame.items() if name not in numbers]
    if table.row_names is not None and not is_numeric(table.row_names):
        names.append(table.row_names)
    if len(names) != 1 or not names[0].is_unique or numbers.shape[1] < 2:
        return False
    numbers = numbers.loc[:, ~numbers.columns.map(is_total).to_numpy(bool)]
    return _rows_are_places(numbers.T) and not _rows_are_places(numbers)


def _transposed(table: Table, item: Any) -> list[str]:
    """Turn a column for each ballot into a row, and return the names of the items' columns."""
    text = (cells for _, cells in table.frame.items() if not is_numeric(cells))
    first = table.frame.iloc[:, 0] if table.row_names is None else table.row_names
    names = next(text, first) if item is None else find_column(table, item, "item")
    (codes,), labels = read_labels(table, names)
    columns = [c for name, c in table.frame.items() if name != names.name and is_numeric(c)]
    columns = [cells for cells in columns if not is_total(cells.name)]
    table.add(
        Note.COLUMNS(f"A row for each item, and a ballot in {listing(c.name for c in columns)}.")
    )
    places = [read_numbers(table, cells) for cells in columns]
    table.frame = pd.DataFrame(places, [c.name for c in columns], labels[codes].map(str))
    table.row_names, table.unit = None, "ballot"
    return list(table.frame.columns)


def _wide_layouts(table: Table) -> list[Remedy]:
    """The columns that may each hold an item's place, or the item in one place."""
    numbers = _number_columns(table)
    small = numbers.loc[:, numbers.max() <= numbers.shape[1]]
    found = []
    if _rows_are_places(small):
        found.append(use("If each column holds one item's places", items=list(small.columns)))
    labels = {n: set(c[~blank(c)]) for n, c in table.frame.items() if n not in numbers}
    alike = [n for n, own in labels.items() if sum(bool(own & x) for x in labels.values()) > 2]
    if alike:
        found.append(use("If they hold the first, second, … item of each ballot", places=alike))
    return found


def _long(
    table: Table, roles: dict[str, Any], given: Mapping[str, Any]
) -> tuple[pd.DataFrame, pd.Index, pd.Index]:
    usual = {"ballot": ["ballot"], "item": ["item"]}
    if not roles.keys() & {"place", "best", "worst"}:
        usual |= {"place": list(_PLACE), "best": ["best"], "worst": ["worst"]}
    for role, names in usual.items():
        if role not in roles and (name := usual_column(table, names)) is not None:
            roles[role] = name
    if not roles.keys() & {"place", "best", "worst"}:
        signed = [name for name, cells in table.frame.items() if _is_signed(cells)]
        if len(signed) == 1:
            roles["best"] = signed[0]
    elif "place" in roles and _is_signed(find_column(table, roles["place"], "place")):
        roles["best"] = roles.pop("place")
    rest = [c for name, c in table.frame.items() if name not in roles.values()]
    if len(rest) == 1 and len(lacking := {"ballot", "item"} - roles.keys()) == 1:
        roles[lacking.pop()] = rest[0].name
    elif len(rest) == 2 and "place" in roles and not roles.keys() & {"ballot", "item"}:
        # Places come once within a ballot. Within an item they repeat, unless there are very few.
        places = find_column(table, roles["place"], "place")
        once = [not pd.concat([c, places], axis=1)[~blank(places)].duplicated().any() for c in rest]
        if once[0] != once[1]:
            ballots_first = rest if once[0] else rest[::-1]
            roles["ballot"], roles["item"] = (cells.name for cells in ballots_first)
    has_choices = bool(roles.keys() & {"best", "worst"})
    if not roles.keys() >= {"ballot", "item"} or ("place" in roles) == has_choices:
        raise Ask.LAYOUT(
            f"Cannot tell the ballots in {table.source} from its columns, "
            f"{listing(table.frame.columns, 20)}. If they are pairwise votes, name their sides "
            "with --a and --b. For ballots, name --ballot and --item, with either --place or "
            "--best and --worst. With a row for each ballot, name --places or --items. "
            "With a column for each, use --rows items.",
            *_wide_layouts(table),
        )
    column = {role: find_column(table, name, role) for role, name in roles.items()}
    (ballot,), ballots = read_labels(table, column["ballot"])
    (item,), items = read_labels(table, column["item"])
    place = np.full(len(item), OFFERED)
    if "best" in column and "worst" not in column and _is_signed(column["best"]):
        cells = column.pop("best")
        signs = read_numbers(table, cells)
        place = np.select([signs > 0, signs < 0], [1, WORST], OFFERED)
        table.add(Note.CODING(f"In {str(cells.name)!r}, +1 is the best choice and −1 the worst."))
    for role, value in (("best", 1), ("worst", WORST)):
        if role in column:
            marked = read_flags(table, column[role].where(~blank(column[role]), 0))
            if (both := marked & (place == 1)).any():
                raise InputError(f"{table.place(column[role], int(both.argmax()))} is also best.")
            place[marked] = value
    if "rater" in column:
        ballot, ballots = _within_raters(table, ballot, ballots, column["rater"])
    entries = pd.DataFrame(
        {"ballot": ballot, "item": item, "place": place, "row": np.arange(len(item))}
    )
    if "place" in column:
        values = without_codes(table, _numbers(table, column["place"]), ballot, len(items))
        how = given.get("ascending"), given.get("zero")
        name = metric_of(table, column["place"].name)
        entries["place"] = read_places(table, name, entries.assign(value=values), *how)
    unchosen = _no_choice(table, column["item"], ballot, entries["place"].to_numpy())
    entries = entries[~unchosen].reset_index(drop=True)
    (entries["item"],), items = sorted_labels([entries["item"].to_numpy()], items)
    if "rater" not in column and entries.duplicated(["ballot", "item"]).mean() > 0.1:
        for name, cells in table.frame.items():
            keyed = entries.assign(within=cells.to_numpy()[entries["row"]])
            if (
                2 * cells.nunique() < len(cells)
                and name not in roles.values()
                and not keyed.duplicated(["ballot", "item", "within"]).any()
            ):
                raise Ask.WITHIN_RATER(
                    f"In {table.source}, a ballot has an item twice, and never with the same "
                    f"{name!r}.",
                    use(f"If ballots are numbered within each {name!r}", rater=name),
                )
    return entries, ballots, items


def _within_raters(
    table: Table, ballot: Any, ballots: pd.Index, raters: pd.Series
) -> tuple[Any, pd.Index]:
    """Where several raters have a ballot of one name, those are different ballots."""
    (rater,), names = read_labels(table, raters)
    own, pairs = pd.factorize(rater * len(ballots) + ballot)
    if len(pairs) == len(ballots) or np.median(np.bincount(own)) < 2:
        return ballot, ballots
    table.add(Note.CODING("Ballots are numbered within each rater."))
    both = zip(names[pairs // len(ballots)], ballots[pairs % len(ballots)], strict=True)
    return own, pd.Index([f"{who} / {which}" for who, which in both])


def _no_choice(table: Table, cells: pd.Series, ballot: Any, place: Any) -> Any:
    """Which cells only mark that nobody was chosen.

    A vague word does if a ballot repeats it, or if no ballot has another item below it.
    """
    marks = []
    filled = ~blank(cells)
    last = pd.Series(np.where(filled, place, 0)).groupby(ballot).transform("max").to_numpy()
    for label in cells[filled].unique():
        if simplified(label) in NO_CHOICE:
            marks.append(label)
        elif str(label).casefold() in {*MISSING, "blank", "skip", "0"}:
            own = cells.to_numpy() == label
            may_be_item = str(label).casefold() in ("0", "none")
            if np.bincount(ballot, own).max() > 1 or not (may_be_item or (place < last)[own].any()):
                marks.append(label)
            elif not may_be_item:
                said = f"{listing([label])} is read as an item, since others rank below it."
                table.add(Warn.VAGUE_LABEL(f"{said} If it marks a gap, empty it."))
    if marks:
        said = f"In {table.source}, {listing(marks)} is read as no choice."
        table.add(Warn.NO_CHOICE(f"{said} If it is an item, rename it."))
    return cells.isin(marks).to_numpy()


def _wide(
    table: Table, roles: dict[str, Any], given: Mapping[str, Any]
) -> tuple[pd.DataFrame, pd.Index, pd.Index]:
    role = "places" if "places" in roles else "items"
    rows = np.arange(len(table.frame))
    columns = [find_column(table, name, role) for name in as_list(roles[role])]
    if role == "items":
        labels = np.repeat([str(c.name) for c in columns], len(rows))
        if _is_signed(pd.concat(columns)):
            signs = np.concatenate([read_numbers(table, cells) for cells in columns])
            kept = ~np.isnan(signs)
            place = np.select([signs > 0, signs < 0], [1, WORST], OFFERED)
            table.add(Note.CODING("+1 is the best choice, and −1 the worst."))
        else:
            values = np.concatenate([_numbers(table, cells) for cells in columns])
            row = np.tile(rows, len(columns))
            values = without_codes(table, values, row, len(columns))
            numbered = pd.DataFrame({"ballot": row, "item": labels, "value": values, "row": row})
            how = given.get("ascending"), given.get("zero")
            place = read_places(table, _shared_metric(columns), numbered, *how)
            kept = ~np.isnan(values)
    else:
        if all(map(is_numeric, columns)):
            table.add(
                Note.CODING("The numbers in --places are items. If they are places: --items.")
            )
        cells = pd.concat(columns).astype(object)
        kept = ~blank(cells)
        labels = cells.to_numpy()
        place = np.repeat(np.arange(1.0, len(columns) + 1), len(rows))
        kept &= ~_no_choice(table, cells, np.tile(rows, len(columns)), place)
    (item,), items = read_labels(table, pd.Series(labels[kept], dtype=object))
    row = np.tile(rows, len(columns))[kept]
    entries = pd.DataFrame({"ballot": row, "item": item, "place": place[kept], "row": row})
    return entries, pd.Index([f"{table.unit} {each}" for each in table.frame.index]), items


def _shared_metric(columns: list[pd.Series]) -> str | None:
    """A word in all of the columns' names that says what they hold, such as "points"."""
    shared = set.intersection(*(set(words(cells.name)) for cells in columns))
    telling = [x for x in shared if x == "score" or sense(x) in ("lowest", "highest")]
    return " ".join(sorted(telling)) or None


def _numbers(table: Table, cells: pd.Series) -> Any:
    if not pd.api.types.is_numeric_dtype(cells):
        codes, values = pd.factorize(cells, use_na_sentinel=False)
        plain = [_ORDINAL.sub(r"\1", x) if isinstance(x, str) else x for x in values]
        cells = pd.Series(np.array(plain, object)[codes], cells.index, name=cells.name)
    return read_finite_or_missing(table, cells)


def _is_signed(cells: pd.Series) -> bool:
    """Whether a column marks best and worst choices as +1 and −1."""
    values = {
        str(x).replace("−", "-").lstrip("+").removesuffix(".0") for x in cells.dropna().unique()
    }
    return {"1", "-1"} <= values <= {"1", "-1", "0", "", "NA"}


def _by_ballot(
    table: Table, roles: Mapping[str, Any], entries: pd.DataFrame, ballots: pd.Index
) -> pd.DataFrame:
    details = pd.DataFrame({"weight": np.ones(len(ballots))})
    for role in (role for role in ("weight", "rater", "group", "time") if role in roles):
        cells = find_column(table, roles[role], role)
        if role == "weight":
            values = read_finite(table, cells)
            if (values < 0).any():
                raise InputError(f"{table.place(cells, int(values.argmin()))} is negative.")
        elif role == "time":
            values = read_times(table, cells, None)[0].astype(float)
        else:
            named = cluster_labels(table, cells) if len(ballots) == len(cells) else cells
            (codes,), labels = read_labels(table, named)
            values = labels.to_numpy()[codes]
        own = pd.Series(values[entries["row"]]).groupby(entries["ballot"].to_numpy())
        if (mixed := own.nunique() > 1).any():
            raise InputError(
                f"The ballot {listing([ballots[mixed.idxmax()]])} has several {role}s."
            )
        details[role] = own.first().reindex(details.index, fill_value=values[0])
    return details


def _refuse_repeats(entries: pd.DataFrame, ballots: pd.Index, items: pd.Index) -> None:
    if (twice := entries.duplicated(["ballot", "item"])).any():
        ballot, item = entries.loc[twice.idxmax(), ["ballot", "item"]].astype(int)
        raise InputError(
            f"The ballot {listing([ballots[ballot]])} has {listing([items[item]])} twice."
        )
    worst = entries[entries["place"] == WORST]
    if (twice := worst["ballot"].duplicated()).any():
        raise InputError(
            f"The ballot {listing(ballots[worst['ballot'][twice][:1]])} has several worst items. "
            "Give each item a place instead, with the same last one for those."
        )
