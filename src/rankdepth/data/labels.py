"""The labels of items, models and groups: their type, their order and their spelling."""

import re
import unicodedata
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Ints
from rankdepth.errors import InputError, listing
from rankdepth.findings import Finding, Warn


def whole_as_int(value: Any) -> Any:
    """7.0 as 7. pandas turns a column of ids into floats as soon as one is missing."""
    return int(value) if isinstance(value, float | np.floating) and value.is_integer() else value


def as_labels(values: Iterable[Any]) -> pd.Index:
    """Labels as an index: whole numbers if all are, and otherwise text."""
    values = list(values)
    kinds = set(map(type, values))
    if any(issubclass(kind, float | np.floating) for kind in kinds):
        values = list(map(whole_as_int, values))
        kinds = set(map(type, values))
    whole = bool not in kinds and all(issubclass(kind, Integral) for kind in kinds)
    if whole and all(abs(int(value)) < 2**63 for value in values):
        return pd.Index(values, dtype=np.int64)
    text = values if kinds == {str} else list(map(str, values))
    if bad := re.search("[\0\ud800-\udfff]", "".join(text)):
        raise InputError(f"A label holds the character {bad.group()!r}, which is not text.")
    return pd.Index(text, dtype=object)


def folded(label: Any) -> str:
    """A label without the differences that a reader overlooks: case, and Unicode forms."""
    return unicodedata.normalize("NFKC", str(label)).casefold()


def lookalike_warnings(labels: Iterable[Any], what: str) -> list[Finding]:
    """Warn of labels that were probably meant as one."""
    every = pd.Index(list(labels), dtype=object)
    alike = every[every.map(lambda label: folded(label).rstrip(".,;")).duplicated(keep=False)]
    message = (
        f"These differ only in case, encoding or a final stop, and are different {what}: "
        f"{listing(alike)}."
    )
    return [Warn.LOOKALIKE_LABELS(message)] if len(alike) else []


def sorted_labels(codes: list[Ints], labels: pd.Index) -> tuple[list[Ints], pd.Index]:
    """Keep the labels that are in use, and number them in sorted order."""
    used = np.flatnonzero(sum(np.bincount(each, minlength=len(labels)) for each in codes))
    order = used[labels[used].argsort()]
    number = np.zeros(len(labels), np.int64)
    number[order] = np.arange(len(order))
    return [number[each] for each in codes], labels[order]
