"""Put lists, as they were given, on one set of items."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Bools, Ints, count_ahead
from rankdepth.data.files.alleles import allele_turns
from rankdepth.data.files.directions import Weight
from rankdepth.data.files.list_cells import (
    MIN_ITEMS,
    Column,
    Duplicates,
)
from rankdepth.data.labels import as_labels, folded
from rankdepth.errors import InputError, check_choice, check_count, counted, listing
from rankdepth.findings import Ask, Finding, Note, Question, Warn, use

NItems = int | Literal["shared"] | None


def _facing(lists: Sequence[Column]) -> tuple[list[Column], list[Finding]]:
    """`directed` lists with their best items first, and why."""
    facing = []
    findings = []
    reasons = dict[bool, dict[str, str]]()
    for each in lists:
        if (evidence := each.evidence) is None:
            facing.append(each)
            continue
        clue, told = evidence.clue, evidence.ascending
        lowest = clue.lowest if told is None else told
        facing.append(each._replace(keys=-each.keys if lowest else each.keys))
        why = f", since {evidence.reason}" if told is None and lowest else ""
        reasons.setdefault(lowest, {})[each.name] = why
        if told and clue.weight == Weight.NAME and clue.why and not clue.lowest:
            findings.append(
                Warn.AGAINST_THE_FILE(
                    f"The lowest is best in {each.name!r}, as --ascending (ascending=True) says, "
                    f"though {evidence.reason}."
                )
            )
    for lowest, names in reasons.items():
        end = "lowest" if lowest else "highest"
        why = next(iter(names.values()))
        findings.append(Note.DIRECTION(f"The {end} is best in {listing(names)}{why}."))
    return facing, findings


def align(
    lists: Sequence[Column],
    n_items: NItems,
    duplicates: Duplicates,
    findings: Iterable[Finding],
    expect_overlap: bool,
    known_tops: bool,
) -> dict[str, Any]:
    """The fields of `Rankings`: `directed` lists on one set of items, and whatever that dropped."""
    check_choice("duplicates", duplicates, ("error", "best"))
    found = list(findings)
    names = [each.name for each in lists]
    keep_shared = isinstance(n_items, str) and n_items == "shared"
    n_items = None if keep_shared or n_items is None else check_count("n_items", n_items, MIN_ITEMS)
    if len(set(names)) < max(len(names), 2):
        raise InputError(
            f"Give two or more lists with different names; got {listing(names) or 'none'}."
        )
    limits.check_limit("lists", len(lists), limits.LISTS, "Analyse them in groups.")
    longest = max(len(each.items) for each in lists)
    longest = max(longest, n_items or 0)
    limits.check_limit("items", longest, limits.RANKED_ITEMS, "Filter the items first.")
    for step in (harmonised, _facing):
        lists, more = step(lists)
        found += more
    lists = [_clean(each, duplicates, found) for each in lists]
    if len({each.items.dtype for each in lists}) > 1:
        lists = [each._replace(items=as_labels(map(str, each.items))) for each in lists]

    codes, items = pd.factorize(np.concatenate([each.items.to_numpy() for each in lists]))
    ahead = np.full((len(lists), len(items)), -1)
    scored = any(each.scores is not None for each in lists)
    scores = np.full(ahead.shape, np.nan) if scored else None
    for i, each in enumerate(lists):
        own, codes = codes[: len(each.items)], codes[len(each.items) :]
        ahead[i, own] = count_ahead(each.keys)
        if scores is not None and each.scores is not None:
            scores[i, own] = each.scores
    shared = (ahead >= 0).all(axis=0)
    partly = None
    if n_items is None:
        if expect_overlap and not keep_shared:
            _ask_if_cut_off(lists, ahead, shared, known_tops)
        found += _check_overlap(lists, int(shared.sum()), expect_overlap and not keep_shared)
        partly = _partly_measured(items, ahead, scores, shared)
        for each, row in zip(lists, ahead, strict=True):
            if len(dropped := items[(row >= 0) & ~shared]):
                which = f"{counted(len(dropped), 'item')} of {each.name!r} that another list lacks"
                found.append(Note.DROPPED_ITEMS(f"Dropped {which}: {listing(dropped, 3)}."))
        items = items[shared]
        ahead = np.array([count_ahead(row) for row in ahead[:, shared]])
        scores = None if scores is None else scores[:, shared]
    elif len(items) > n_items:
        raise InputError(
            f"n_items is {n_items:,}, but the lists name {len(items):,} different items."
        )
    elif hint := _case_hint(lists, int(shared.sum())):
        found.append(Warn.LOOKALIKE_LABELS(hint))
    elif np.all((ahead >= 0).sum(axis=0) < 2):
        found.append(Warn.FEW_SHARED(f"No item is in two of the lists: {_samples(lists)}."))

    n_items = int(n_items or len(items))
    listed = (ahead >= 0).sum(axis=1)
    n_ranked = np.where(listed < n_items, listed, ahead.max(axis=1))
    if not n_ranked.all():
        raise InputError(
            f"All items of {names[n_ranked.argmin()]!r} are tied, so it ranks nothing."
        )
    ahead = np.where(ahead < 0, listed[:, None], ahead)
    partial = bool((listed < n_items).any())
    fields = {"items": as_labels(items), "names": tuple(names), "ahead": ahead, "partial": partial}
    fields["partly"] = partly
    for name, row, top, size in zip(names, ahead, n_ranked, listed, strict=True):
        tail = f" Its last {size - top:,} count as unranked." if size - top > 1 else ""
        if share := tied_share(row[row < size]):
            found.append(Note.TIES(f"{share:.1%} of the items of {name!r} are tied.{tail}"))
    fields |= {"n_ranked": tuple(n_ranked.tolist()), "n_items": n_items, "values": scores}
    return fields | {"findings": tuple(dict.fromkeys(found))}


def _partly_measured(items: Any, ahead: Ints, scores: Any, shared: Bools) -> xr.Dataset | None:
    """The items in two or more lists but not in all, with their ranks among those that are."""
    some = ~shared & ((ahead >= 0).sum(axis=0) >= 2)
    if not some.any():
        return None
    ranks = [np.searchsorted(np.sort(row[shared]), row[some]) + 1 for row in ahead]
    variables = {"rank": np.where(ahead[:, some] < 0, np.nan, ranks)}
    if scores is not None:
        variables["score"] = scores[:, some]
    labels = {"item": as_labels(items[some]).to_numpy()}
    return xr.Dataset({name: (("list", "item"), x) for name, x in variables.items()}, labels)


def _ask_if_cut_off(lists: Sequence[Column], ahead: Ints, shared: Bools, known_tops: bool) -> None:
    """The shared items of top-k lists lack most of the evidence, which is that they are shared."""
    if _case_hint(lists, int(shared.sum())) and not _enough_shared(lists, ahead):
        return
    if known_tops and not shared.all():
        raise _how_many("A run holds only the top of a collection.", "documents", of_file=True)
    if _look_cut_off(lists, ahead, shared):
        raise _how_many("The lists look cut off at a threshold.", "items", of_file=True)
    if not _enough_shared(lists, ahead) and min(len(each.items) for each in lists) >= MIN_ITEMS:
        count = counted(shared.sum(), "item")
        raise _how_many(f"The lists share only {count}: {_samples(lists)}.", "items")


def _how_many(why: str, what: str, **values: Any) -> Question:
    return Ask.CUT_OFF(
        f"{why} The answer depends on how many {what} there are in all.",
        use(f"If the lists are the tops of N {what}", n_items=None),
        use(f"To compare only the order of the {what} that they share", n_items="shared"),
        **values,
    )


def _enough_shared(lists: Sequence[Column], ahead: Ints) -> bool:
    """Whether each two lists have most of the shorter one's items, and many of the longer one's."""
    listed = (ahead >= 0).astype(float)
    sizes = np.array([len(each.items) for each in lists])
    least = np.maximum(0.75 * np.minimum.outer(sizes, sizes), 0.4 * np.maximum.outer(sizes, sizes))
    return bool(np.all(listed @ listed.T >= least))


def _look_cut_off(lists: Sequence[Column], ahead: Ints, shared: Bools) -> bool:
    """Whether the lists hold only what passed a threshold.

    Then the items that another list lacks lie low in their own, or all p-values are small.
    """
    if all(len(c.keys) >= 20 and 0 <= c.keys.min() < 1e-3 < c.keys.max() <= 0.1 for c in lists):
        return True
    if all(map(_reaches_no_effect, lists)):
        return False
    for row in ahead:
        places = (row[(row >= 0) & ~shared] + 0.5) / (row >= 0).sum()
        if len(places) >= max(0.05 * (row >= 0).sum(), 4) and (
            (places.mean() - 0.5) * np.sqrt(12 * len(places)) > 3 and places.mean() > 0.55
        ):
            return True
    return False


def _reaches_no_effect(column: Column) -> bool:
    """Whether a list goes on to a p of 1, or to a size of 0, as no filtered one does."""
    best, middle, worst = np.quantile(column.keys, [0, 0.5, 1])
    return column.scores is not None and bool(
        (0 <= best < 1e-3 and 0.9 < worst <= 1) or (middle < 0 and abs(worst) < 0.02 * -middle)
    )


def tied_share(ahead: Ints) -> float:
    """The share of items that have the same rank as another."""
    return float(np.mean(np.bincount(ahead)[ahead] > 1))


def _clean(column: Column, duplicates: Duplicates, found: list[Finding]) -> Column:
    name, items, keys, scores = column[:4]
    if (missing := np.isnan(keys)).all():
        raise InputError(f"The list {name!r} has no scores.")
    if missing.any():
        count = counted(missing.sum(), "missing score")
        which = listing(items[missing], 3)
        found.append(Note.MISSING_SCORES(f"Dropped {count} of {name!r}: {which}."))
    order = np.argsort(keys, kind="stable")[: len(keys) - missing.sum()]
    repeated = items[order].duplicated()
    if repeated.any():
        names = listing(items[order][repeated].unique())
        if duplicates == "error":
            raise Ask.REPEATED_ITEMS(
                f"The list {name!r} repeats {names}.",
                use("To keep the best of each", duplicates="best"),
            )
        said = f"Kept the best entry of the items that {name!r} repeats: {names}."
        found.append(Note.REPEATS(said))
    kept = order[~repeated]
    return Column(name, items[kept], keys[kept], None if scores is None else scores[kept])


def _check_overlap(lists: Sequence[Column], n_shared: int, expected: bool) -> list[Finding]:
    shortest = min(lists, key=lambda each: len(each.items))
    if len(shortest.items) < MIN_ITEMS:
        raise InputError(
            f"The list {shortest.name!r} has only {counted(len(shortest.items), 'item')}, "
            f"and at least {MIN_ITEMS} are needed."
        )
    hint = _case_hint(lists, n_shared)
    few = n_shared < 0.4 * len(shortest.items)
    message = f"The lists share only {counted(n_shared, 'item')}: {_samples(lists)}."
    if n_shared < MIN_ITEMS or (expected and hint and n_shared < 0.75 * len(shortest.items)):
        raise InputError(f"{message} {hint} Spell them alike." if hint else message)
    if hint:
        return [Warn.LOOKALIKE_LABELS(hint)]
    return [Warn.FEW_SHARED(message)] if expected and few else []


def _samples(lists: Sequence[Column]) -> str:
    """Items that not every list has."""
    common = set.intersection(*(set(each.items) for each in lists))
    own = {each.name: each.items[~each.items.isin(common)] for each in lists[:4]}
    return "; ".join(
        f"{name!r} has {listing(items, 3)}" for name, items in own.items() if len(items)
    )


def _case_hint(lists: Sequence[Column], n_shared: int) -> str:
    if n_shared == min(len(each.items) for each in lists):
        return ""
    alike = set.intersection(*(set(map(folded, each.items)) for each in lists))
    if len(alike) <= n_shared:
        return ""
    more = counted(len(alike) - n_shared, "label")
    return (
        f"{more} would match but for case or encoding: labels that differ only in case are "
        "different items."
    )


def harmonised(lists: Sequence[Column]) -> tuple[list[Column], list[Finding]]:
    """Each effect as that of the allele which the first list to have the variant counts."""
    known = pd.DataFrame(columns=["effect", "other"], dtype=object)
    done = []
    findings = []
    for column in lists:
        if column.alleles is None or column.scores is None:
            done.append(column)
            continue
        own = column.alleles.set_axis(column.items)
        turn, lost = allele_turns(own, known.reindex(own.index).fillna(""))
        known = pd.concat([known, own])[lambda both: ~both.index.duplicated()]
        ratios = np.nanmin(column.scores) > 0
        turned = np.where(turn, 1 / column.scores if ratios else -column.scores, column.scores)
        scores = np.where(lost, np.nan, turned)
        done.append(column._replace(keys=-scores, scores=scores))
        if turn.any():
            findings.append(
                Note.ALLELES(
                    f"{column.name!r} counts the other allele of {counted(turn.sum(), 'variant')}, "
                    "so those effects were turned."
                )
            )
        if lost.any():
            findings.append(
                Warn.UNMATCHED_ALLELES(
                    f"Dropped {counted(lost.sum(), 'variant')} of {column.name!r} whose alleles "
                    f"cannot be matched with an earlier list's: {listing(column.items[lost], 3)}."
                )
            )
    return done, findings
