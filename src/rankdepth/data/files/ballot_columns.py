"""Turn a table's columns, or a PrefLib file, into the entries of ballots."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from rankdepth import limits
from rankdepth.data.files.cells import (
    blank,
    find_column,
    is_numeric,
    lookalike_warnings,
    read_finite,
    read_labels,
    read_numbers,
    sorted_labels,
    usual_column,
)
from rankdepth.data.files.guesses import Guess
from rankdepth.data.files.layout import MISSING, NO_CHOICE, simplified
from rankdepth.data.files.outcomes import read_flags
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, as_list, check_options, counted, listing


class BallotColumns(TypedDict, total=False):
    """Which column holds what."""

    #: A long table has a row for each ballot and item.
    ballot: str | None
    item: str | None
    #: 1 is best. Equal places are a tie. An item with no place, or 0, ranks below those with one.
    place: str | None
    #: In place of `place`: true for the item that was chosen, and for the one called worst. Or
    #: `best` alone holds +1, 0 and −1.
    best: str | None
    worst: str | None
    #: A wide table has a row for each ballot, and columns of its first, second, … item.
    places: Sequence[str] | None
    #: Or it has a column for each item, which holds that item's place.
    items: Sequence[str] | None
    #: Whether an item that a ballot leaves out was on offer too, and ranks below the rest.
    top_k: bool | None
    weight: str | None
    rater: str | None
    group: str | None


_PLACE = ("place", "rank", "position")
USUAL_NAMES = ["ballot", "item", "best", "worst", *_PLACE]
#: The places of an item that is only on offer, and of the worst.
_OFFERED, _WORST = 1e15, 2e15


def holds_ballots(columns: Sequence[Any]) -> bool:
    """Whether a table has a column of places, or of best choices, and so no pairwise votes."""
    return usual_column(Table(pd.DataFrame(columns=columns)), (*_PLACE, "best")) is not None


def read_entries(table: Table, given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Ballots`."""
    check_options(given, BallotColumns)
    roles = {role: name for role, name in given.items() if as_list(name) and role != "top_k"}
    wide = roles.keys() & {"places", "items"}
    if wide and (len(wide) > 1 or roles.keys() & {"item", "place", "best", "worst"}):
        raise InputError("Name the columns of one layout: --places, --items, or a long table's.")
    entries, ballots, items = (_wide if wide else _long)(table, roles)
    taken = [find_column(table, n, r).name for r, names in roles.items() for n in as_list(names)]
    unused = [name for name in table.frame.columns if name not in taken]
    read_as = "; ".join(f"{role} {listing(as_list(names))}" for role, names in roles.items())
    table.notes.append(f"Columns: {read_as}." + f" Not used: {listing(unused)}." * bool(unused))
    details = _by_ballot(table, roles, entries, ballots)
    _refuse_repeats(entries, ballots, items)
    entries = entries[["ballot", "item", "place"]]
    if given.get("top_k"):
        limits.check_limit("entries", len(ballots) * len(items), limits.VOTES, "Use fewer.")
        every = pd.MultiIndex.from_product(map(range, (len(ballots), len(items))))
        whole = entries.set_index(["ballot", "item"]).reindex(every, fill_value=_OFFERED)
        entries = whole.rename_axis(["ballot", "item"]).reset_index()
    ballot, item, place = (entries[name].to_numpy() for name in ("ballot", "item", "place"))
    # The last place follows from the others, whether one item has it or several share it.
    last = entries.groupby("ballot")["place"].transform("max").to_numpy()
    told = (place < _OFFERED) & (place < last)
    size, ranked, worst = (
        np.bincount(ballot, each, len(ballots)).astype(np.int64)
        for each in (None, told, place == _WORST)
    )
    useful = (size > 1) & (ranked + worst > 0) & (details["weight"].to_numpy() > 0)
    if not useful.any():
        raise InputError(f"{table.source} has no ballot that sets one item above another.")
    if not useful.all():
        table.warnings.append(
            f"Dropped {counted((~useful).sum(), 'ballot')} with one item, no choice or no weight: "
            f"{listing(ballots[~useful])}. If the items that a ballot leaves out rank below the "
            "rest, use --top-k (top_k=True)."
        )
    elif "items" in roles and given.get("top_k") is None and size.min() < len(items):
        Guess.BLANK_PLACE.doubt(table)
    elif size.min() < len(items):
        table.notes.append("An item that a ballot leaves out was not on offer. If it was: --top-k.")
    order = np.lexsort((item, place, ballot))
    order = order[useful[ballot[order]]]
    tied = told[order] & np.append(
        False, (np.diff(ballot[order]) == 0) & (np.diff(place[order]) == 0)
    )
    if tied.any():
        table.notes.append("Items that share a place are tied: their order was not told.")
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
        "notes": tuple(table.notes),
        "warnings": tuple(table.warnings + lookalike_warnings(items, "items")),
    }


def _long(table: Table, roles: dict[str, Any]) -> tuple[pd.DataFrame, pd.Index, pd.Index]:
    usual = {"ballot": ["ballot"], "item": ["item"]}
    if not roles.keys() & {"place", "best", "worst"}:
        usual |= {"place": list(_PLACE), "best": ["best"], "worst": ["worst"]}
    for role, names in usual.items():
        if role not in roles and (name := usual_column(table, names)) is not None:
            roles[role] = name
    if not roles.keys() & {"place", "best", "worst"}:
        signed = [name for name, cells in table.frame.items() if _is_signed(cells)]
        roles |= {"best": signed[0]} if len(signed) == 1 else {}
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
            roles |= {"ballot": rest[once[1]].name, "item": rest[once[0]].name}
    if not roles.keys() >= {"ballot", "item"} or ("place" in roles) == bool(
        roles.keys() & {"best", "worst"}
    ):
        raise InputError(
            f"Cannot tell the ballots in {table.source} from its columns, "
            f"{listing(table.frame.columns, 20)}. Name --ballot and --item, with either --place or "
            "--best and --worst. With a row for each ballot, name --places or --items."
        )
    column = {role: find_column(table, name, role) for role, name in roles.items()}
    ((ballot,), ballots), ((item,), items) = (
        read_labels(table, column[n]) for n in ("ballot", "item")
    )
    place = _places(table, column["place"]) if "place" in column else np.full(len(item), _OFFERED)
    if "best" in column and "worst" not in column and _is_signed(column["best"]):
        signs = read_numbers(table, cells := column.pop("best"))
        place = np.select([signs > 0, signs < 0], [1, _WORST], _OFFERED)
        table.notes.append(f"In {str(cells.name)!r}, +1 is the best choice and −1 the worst.")
    for role, value in (("best", 1), ("worst", _WORST)):
        if role in column:
            marked = read_flags(table, column[role].where(~blank(column[role]), 0))
            if (both := marked & (place == 1)).any():
                raise InputError(f"{table.place(column[role], int(both.argmax()))} is also best.")
            place[marked] = value
    if "rater" in column:
        ballot, ballots = _within_raters(table, ballot, ballots, column["rater"])
    place = _without_zeros(table, place, ballot)
    entries = pd.DataFrame(
        {"ballot": ballot, "item": item, "place": place, "row": np.arange(len(item))}
    )
    entries = entries[~_no_choice(table, column["item"], ballot)].reset_index(drop=True)
    (entries["item"],), items = sorted_labels([entries["item"].to_numpy()], items)
    if "rater" not in column and entries.duplicated(["ballot", "item"]).mean() > 0.1:
        for name, cells in table.frame.items():
            keyed = entries.assign(within=cells.to_numpy()[entries["row"]])
            if (
                2 * cells.nunique() < len(cells)
                and name not in roles.values()
                and not keyed.duplicated(["ballot", "item", "within"]).any()
            ):
                Guess.WITHIN_RATER.doubt(table, name=name)
    return entries, ballots, items


def _within_raters(
    table: Table, ballot: Any, ballots: pd.Index, raters: pd.Series
) -> tuple[Any, pd.Index]:
    """Where several raters have a ballot of one name, those are different ballots."""
    (rater,), names = read_labels(table, raters)
    own, pairs = pd.factorize(rater * len(ballots) + ballot)
    if len(pairs) == len(ballots) or np.median(np.bincount(own)) < 2:
        return ballot, ballots
    table.notes.append("Ballots are numbered within each rater.")
    both = zip(names[pairs // len(ballots)], ballots[pairs % len(ballots)], strict=True)
    return own, pd.Index([f"{who} / {which}" for who, which in both])


def _no_choice(table: Table, cells: pd.Series, ballot: Any) -> Any:
    """Which cells only mark that nobody was chosen. A vague word does if a ballot repeats it."""
    marks = []
    for label in cells[~blank(cells)].unique():
        if simplified(label) in NO_CHOICE:
            marks.append(label)
        elif str(label).casefold() in {*MISSING, "blank", "skip", "0"}:
            if np.bincount(ballot, cells.to_numpy() == label).max() > 1:
                marks.append(label)
            elif str(label).casefold() not in ("0", "none"):
                Guess.PADDING.doubt(table, names=listing([label]))
    if marks:
        Guess.NO_CHOICE.doubt(table, names=listing(marks))
    return cells.isin(marks).to_numpy()


def _wide(table: Table, roles: dict[str, Any]) -> tuple[pd.DataFrame, pd.Index, pd.Index]:
    role, rows = "places" if "places" in roles else "items", np.arange(len(table.frame))
    columns = [find_column(table, name, role) for name in as_list(roles[role])]
    if role == "items":
        labels = np.repeat([str(c.name) for c in columns], len(rows))
        if _is_signed(pd.concat(columns)):
            signs = np.concatenate([read_numbers(table, cells) for cells in columns])
            kept, place = ~np.isnan(signs), np.select([signs > 0, signs < 0], [1, _WORST], _OFFERED)
            table.notes.append("+1 is the best choice, and −1 the worst.")
        else:
            place = np.concatenate([_places(table, cells) for cells in columns])
            kept, place = (
                place < _OFFERED,
                _without_zeros(table, place, np.tile(rows, len(columns))),
            )
    else:
        if all(map(is_numeric, columns)):
            table.notes.append("The numbers in --places are items. If they are places: --items.")
        cells = pd.concat(columns).astype(object)
        kept, labels = ~blank(cells), cells.to_numpy()
        place = np.repeat(np.arange(1.0, len(columns) + 1), len(rows))
        kept &= ~_no_choice(table, cells, np.tile(rows, len(columns)))
    (item,), items = read_labels(table, pd.Series(labels[kept], dtype=object))
    row = np.tile(rows, len(columns))[kept]
    entries = pd.DataFrame({"ballot": row, "item": item, "place": place[kept], "row": row})
    return entries, pd.Index([f"{table.unit} {each}" for each in table.frame.index]), items


def _places(table: Table, cells: pd.Series) -> Any:
    places = read_numbers(table, cells)
    if (bad := ((places < 1) & (places != 0)) | np.isinf(places)).any():
        raise InputError(
            f"{table.place(cells, int(bad.argmax()))} is not a place of 1 or more. Leave an item "
            "that was not ranked empty, or 0."
        )
    return np.nan_to_num(places, nan=_OFFERED)


def _is_signed(cells: pd.Series) -> bool:
    """Whether a column marks best and worst choices as +1 and −1."""
    values = {
        str(x).replace("−", "-").lstrip("+").removesuffix(".0") for x in cells.dropna().unique()
    }
    return {"1", "-1"} <= values <= {"1", "-1", "0", "", "NA"}


def _without_zeros(table: Table, place: Any, ballot: Any) -> Any:
    """A place of 0 is no place, unless places may as well count from 0."""
    if not (zero := place == 0).any():
        return place
    if (np.bincount(ballot, zero) == 1).mean() > 0.8:
        Guess.PLACE_ZERO.doubt(table)
    table.notes.append("A place of 0 means that the item was on offer, and not ranked.")
    return np.where(zero, _OFFERED, place)


def _by_ballot(
    table: Table, roles: Mapping[str, Any], entries: pd.DataFrame, ballots: pd.Index
) -> pd.DataFrame:
    details = pd.DataFrame({"weight": np.ones(len(ballots))})
    for role in (role for role in ("weight", "rater", "group") if role in roles):
        cells = find_column(table, roles[role], role)
        if role == "weight":
            values = read_finite(table, cells)
            if (values < 0).any():
                raise InputError(f"{table.place(cells, int(values.argmin()))} is negative.")
        else:
            (codes,), labels = read_labels(table, cells)
            values = labels.to_numpy()[codes]
        own = pd.Series(values[entries["row"]]).groupby(entries["ballot"].to_numpy())
        if (mixed := own.nunique() > 1).any():
            raise InputError(
                f"The ballot {listing([ballots[mixed.idxmax()]])} has several {role}s."
            )
        details[role] = own.first().reindex(details.index, fill_value=values[0])
    if "weight" not in roles and (name := usual_column(table, ("weight", "count", "freq"))):
        table.warnings.append(f"Each ballot counts once, whatever {name!r} says. Use --weight.")
    return details


def _refuse_repeats(entries: pd.DataFrame, ballots: pd.Index, items: pd.Index) -> None:
    if (twice := entries.duplicated(["ballot", "item"])).any():
        ballot, item = entries.loc[twice.idxmax(), ["ballot", "item"]].astype(int)
        raise InputError(
            f"The ballot {listing([ballots[ballot]])} has {listing([items[item]])} twice."
        )
    worst = entries[entries["place"] == _WORST]
    if (twice := worst["ballot"].duplicated()).any():
        raise InputError(
            f"The ballot {listing(ballots[worst['ballot'][twice][:1]])} has several worst items. "
            "Give each item a place instead, with the same last one for those."
        )
