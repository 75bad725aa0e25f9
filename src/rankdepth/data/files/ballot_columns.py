"""Turn a table's columns, or a PrefLib file, into the entries of ballots."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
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
from rankdepth.data.files.outcomes import read_flags
from rankdepth.data.files.tables import FileOptions, FilePath, Table
from rankdepth.errors import InputError, as_list, check_options, counted, listing


class BallotColumns(TypedDict, total=False):
    """Which column holds what."""

    #: A long table has a row for each ballot and item.
    ballot: str | None
    item: str | None
    #: 1 is best. An item with no place was on offer, and ranks below those with one.
    place: str | None
    #: In place of `place`: true for the item that was chosen, and for the one called worst.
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


def is_preflib(path: FilePath) -> bool:
    """Whether a file is named as one of PrefLib's orders."""
    return Path(str(path)).suffix.lower() in (".soc", ".soi", ".toc", ".toi")


def holds_ballots(columns: Sequence[Any]) -> bool:
    """Whether a table has a column of places, or of best choices, and so no pairwise votes."""
    return usual_column(Table(pd.DataFrame(columns=columns)), (*_PLACE, "best")) is not None


def read_preflib(path: FilePath, options: FileOptions) -> Table:
    """A PrefLib file as a long table. A tie in the last place is the items that are not ranked."""
    try:
        text = Path(path).read_text(options.get("encoding") or "utf-8-sig")
    except (OSError, UnicodeError, LookupError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    names = dict(re.findall(r"^#\s*ALTERNATIVE NAME (\d+):\s*(.*?)\s*$", text, re.M))
    rows, lines = [], []
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            if not re.fullmatch(r"\s*\d+\s*:[\d\s,{}]*", line):
                raise InputError(f"Line {number} of {path} is not like '12: 3,1,2'.")
            count, _, order = line.partition(":")
            groups = [re.findall(r"\d+", each) for each in re.findall(r"{.*?}|\d+", order)]
            for place, group in enumerate(groups, 1):
                own = np.nan if group[1:] and place == len(groups) else place
                rows += [(number, names.get(item, item), own, int(count)) for item in group]
                lines += [number] * len(group)
    if not rows:
        raise InputError(f"{path} has no ballots.")
    frame = pd.DataFrame(rows, lines, ["ballot", "item", "place", "weight"])
    return Table(frame, Path(path).name, "line", notes=[f"{Path(path).name}: PrefLib orders."])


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
    size, ranked, worst = (
        np.bincount(ballot, each, len(ballots)).astype(np.int64)
        for each in (None, place < _OFFERED, place == _WORST)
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
    elif size.min() < len(items):
        table.notes.append("An item that a ballot leaves out was not on offer. If it was: --top-k.")
    order = np.lexsort((item, place, ballot))
    (item,), items = sorted_labels([item[order[useful[ballot[order]]]]], items)
    details = details[useful].reset_index(drop=True)
    return {
        "items": items,
        "item": item,
        "size": size[useful],
        "n_ranked": np.minimum(ranked, size - 1)[useful],
        "has_worst": ((worst > 0) & (ranked < size - 1))[useful],
        "weight": details.pop("weight").to_numpy(float),
        "details": details,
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
    for role, value in (("best", 1), ("worst", _WORST)):
        if role in column:
            marked = read_flags(table, column[role].where(~blank(column[role]), 0))
            if (both := marked & (place == 1)).any():
                raise InputError(f"{table.place(column[role], int(both.argmax()))} is also best.")
            place[marked] = value
    entries = {"ballot": ballot, "item": item, "place": place, "row": np.arange(len(item))}
    return pd.DataFrame(entries), ballots, items


def _wide(table: Table, roles: dict[str, Any]) -> tuple[pd.DataFrame, pd.Index, pd.Index]:
    role, rows = "places" if "places" in roles else "items", np.arange(len(table.frame))
    columns = [find_column(table, name, role) for name in as_list(roles[role])]
    if role == "items":
        place = np.concatenate([_places(table, cells) for cells in columns])
        kept, labels = place < _OFFERED, np.repeat([str(c.name) for c in columns], len(rows))
    else:
        if all(map(is_numeric, columns)):
            table.notes.append("The numbers in --places are items. If they are places: --items.")
        cells = pd.concat(columns).astype(object)
        kept, labels = ~blank(cells), cells.to_numpy()
        place = np.repeat(np.arange(1.0, len(columns) + 1), len(rows))
        if "NA" in set(labels[kept]):
            table.warnings.append("'NA' is read as an item. If it pads short ballots, empty it.")
    (item,), items = read_labels(table, pd.Series(labels[kept], dtype=object))
    row = np.tile(rows, len(columns))[kept]
    entries = pd.DataFrame({"ballot": row, "item": item, "place": place[kept], "row": row})
    return entries, pd.Index([f"{table.unit} {each}" for each in table.frame.index]), items


def _places(table: Table, cells: pd.Series) -> Any:
    places = read_numbers(table, cells)
    if (bad := (places < 1) | np.isinf(places)).any():
        raise InputError(
            f"{table.place(cells, int(bad.argmax()))} is not a place of 1 or more. Leave an item "
            "that was not ranked empty."
        )
    return np.nan_to_num(places, nan=_OFFERED)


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
    tied = entries[
        entries.duplicated(["ballot", "place"], keep=False) & (entries["place"] != _OFFERED)
    ]
    if len(tied):
        own = tied[(tied[["ballot", "place"]] == tied.iloc[0][["ballot", "place"]]).all(axis=1)]
        raise InputError(
            f"Ties within a ballot are not modelled, and {listing(ballots[own['ballot'][:1]])} "
            f"ties {listing(items[own['item']])}. Items that share the last place may be left with "
            "no place."
        )
